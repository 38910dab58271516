rank:
  _target_: detectbench.detectors.rank.Rank
  model: ${models.ranker}
  about:
    summary: Negated mean rank of the tokens.
    paper: Gehrmann et al., 2019, arXiv:1906.04043
    training_data: None (zero-shot).
    departures: Tokens with equal logits share the better rank.
    checked: Against a plain twin.
