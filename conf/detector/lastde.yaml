lastde:
  _target_: detectbench.detectors.lastde.Lastde
  model: ${models.scorer}
  window: 3
  bins_per_token: 10
  scales: 5
  about:
    summary: Log-likelihood over the multiscale diversity entropy of the token series.
    paper: Xu et al., 2025, arXiv:2410.06072
    training_data: None (zero-shot).
    departures: >-
      Texts of under 9 tokens, or with no spread, are unscorable. For closed-source generators the
      authors suggest bins_per_token=1 scales=15.
    checked: Against a plain twin.
