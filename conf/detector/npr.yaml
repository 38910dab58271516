npr:
  _target_: detectbench.detectors.npr.NPR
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
    summary: The log rank of T5 perturbations over the text's own.
    paper: Su et al., 2023, arXiv:2306.05540
    training_data: None (zero-shot).
    departures: It uses DetectGPT's model and perturbations.
    checked: Against a plain twin on the same perturbations.
