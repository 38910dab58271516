detectgpt:
  _target_: detectbench.detectors.detectgpt.DetectGPT
  model: ${models.scorer}
  max_words: 512
  perturber:
    model: ${models.mask_filler}
    count: 10
    span: 2
    rate: 0.3 # As in the authors' code, this masks 15% of the words.
    piece_words: 128
    max_tries: 10
    sampling: {max_new_tokens: 150, temperature: 1.0, top_k: 50, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: Log-likelihood as a z-score among T5 perturbations.
    paper: Mitchell et al., 2023, arXiv:2301.11305
    training_data: None (zero-shot).
    departures: >-
      Ten perturbations, as in the CoPA paper. A text is filled in pieces of about 128 words. A
      piece that T5 leaves unfilled is sampled again with the same gaps, at most 10 times; a text
      that keeps under half its perturbations, or has under 14 words, is unscorable.
    checked: Against a plain twin on the same perturbations, and the masking against its rule.
