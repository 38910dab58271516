dna_gpt_white_box:
  _target_: detectbench.detectors.dna_gpt.WhiteBox
  model: ${models.base}
  count: 10
  max_words: 512
  sampling: {max_new_tokens: 300, temperature: 0.7, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: Likelihood of a text's second half, less that of regenerations (white-box).
    paper: Yang et al., 2024, arXiv:2305.17359
    training_data: None (zero-shot).
    departures: >-
      The preset's base model writes and scores, not the text's own source model. Continuations
      are as for dna_gpt.
    checked: Against a plain twin on the same continuations.
