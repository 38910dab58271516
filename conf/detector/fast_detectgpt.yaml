fast_detectgpt:
  _target_: detectbench.detectors.fast_detectgpt.FastDetectGPT
  model: ${models.scorer}
  sampler: null # Another model of the same family, for a pair.
  about:
    summary: Conditional probability curvature, with one model or a pair.
    paper: Bao et al., 2024, arXiv:2310.05130
    training_data: None (zero-shot).
    departures: >-
      The analytic form. The ROC is of the statistic itself; CoPA's code first maps it through
      reference scores, which adds ties.
    checked: >-
      Against a plain twin, and against the authors' functions on 450 XSum texts with gpt2.
