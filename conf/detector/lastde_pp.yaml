lastde_pp:
  _target_: detectbench.detectors.lastde.LastdePlusPlus
  model: ${models.scorer}
  sampler: null
  window: 4
  bins_per_token: 8
  scales: 15
  samples: 100
  about:
    summary: Lastde as a z-score among sampled sequences.
    paper: Xu et al., 2025, arXiv:2410.06072
    training_data: None (zero-shot).
    departures: Samples are seeded per text. Texts of under 20 tokens are unscorable.
    checked: Against a plain twin that is given the same random numbers.
