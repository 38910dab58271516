ada_detectgpt:
  _target_: detectbench.detectors.ada_detectgpt.AdaDetectGPT
  model: ${models.scorer}
  sampler: null
  power: 0.5
  about:
    summary: Fast-DetectGPT with a learned function of the log-probability.
    paper: Zhou et al., 2025, arXiv:2510.01268
    training_data: Cross-fitted on the run's dataset, or train_dataset.
    departures: >-
      Class means replace sums, so that classes may differ in size. Expectations are summed on a
      grid of 1/256 nat. power=1 is the optimum that the authors' comment gives.
    checked: Against a plain twin with its own splines and exact expectations.
