dna_gpt:
  _target_: detectbench.detectors.dna_gpt.BlackBox
  model: ${models.continuer}
  count: 10
  max_words: 512
  shortest: 4
  longest: 25
  sampling: {max_new_tokens: 300, temperature: 0.7, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: N-gram overlap of a text's second half with regenerations of it (black-box).
    paper: Yang et al., 2024, arXiv:2305.17359
    training_data: None (zero-shot).
    departures: >-
      Weights n·ln n for n from 4 to 25, averaged over continuations; the authors' code weights by
      an accident of indexing. The cut falls between words. A local model continues the prefix
      directly, for as many tokens as the remainder has; a served one gets the authors' system
      prompt, and the prefix in a user turn, since current models refuse the authors' assistant turn.
    checked: Against values worked out by hand.
