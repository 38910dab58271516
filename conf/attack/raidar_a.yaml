raidar_a:
  _target_: detectbench.attacks.raidar_a.RaidarA
  model: ${models.paraphraser}
  prompt: Help me rephrase it in human style.
  max_growth: 2.0
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 20, top_p: 0.8, repetition_penalty: 1.05}
  about:
    summary: One chat rewrite in human style.
    paper: Mao et al., 2024, arXiv:2401.12970, as run by Fang et al., 2025
    departures: >-
      The CoPA paper states no template or sampling, so CoPA's are used. A preamble is removed,
      and a reply stops at twice the text's length.
    checked: The same tokens as a plain twin.
