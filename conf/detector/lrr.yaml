lrr:
  _target_: detectbench.detectors.lrr.LRR
  model: ${models.ranker}
  about:
    summary: Log-likelihood over log rank.
    paper: Su et al., 2023, arXiv:2306.05540
    training_data: None (zero-shot).
    departures: A text whose every token has rank 1 is unscorable, not infinite.
    checked: Against a plain twin.
