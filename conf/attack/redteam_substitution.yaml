redteam_substitution:
  _target_: detectbench.attacks.redteam_substitution.QueryFree
  model: ${models.paraphraser}
  rate: 0.2
  candidates: 10
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: Random word substitutions that a chat model proposes.
    paper: Shi et al., 2024, arXiv:2305.19713
    departures: >-
      The preset's paraphraser proposes, not ChatGPT. Spacing is kept, and the stop words are
      scikit-learn's.
    checked: Against scripted proposals.
