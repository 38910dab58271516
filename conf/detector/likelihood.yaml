likelihood:
  _target_: detectbench.detectors.likelihood.Likelihood
  model: ${models.ranker}
  about:
    summary: Mean log-probability of the tokens.
    paper: Solaiman et al., 2019, arXiv:1908.09203
    training_data: None (zero-shot).
    departures: None.
    checked: >-
      Against a plain twin, and against the authors' functions on 450 XSum texts with gpt2.
