logrank:
  _target_: detectbench.detectors.logrank.LogRank
  model: ${models.ranker}
  about:
    summary: Negated mean log rank of the tokens.
    paper: Solaiman et al., 2019, arXiv:1908.09203; Mitchell et al., 2023, arXiv:2301.11305
    training_data: None (zero-shot).
    departures: >-
      Tokens with equal logits share the better rank. The ROC is of the statistic itself; CoPA's
      code first maps it through reference scores, which adds ties.
    checked: >-
      Against a plain twin, and against the authors' functions on 450 XSum texts with gpt2.
