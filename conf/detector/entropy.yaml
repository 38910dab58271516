entropy:
  _target_: detectbench.detectors.entropy.Entropy
  model: ${models.ranker}
  about:
    summary: Negated mean entropy of the model's predictions.
    paper: Gehrmann et al., 2019, arXiv:1906.04043
    training_data: None (zero-shot).
    departures: >-
      Negated, because machine text has the lower entropy. Published code leaves it as it is.
    checked: >-
      Against a plain twin, and against the authors' functions on 450 XSum texts with gpt2.
