article_deletion:
  _target_: detectbench.attacks.raid.ArticleDeletion
  rate: 0.5
  about:
    fixed: true
    summary: Deletes some articles.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: None.
    checked: Against outputs and counts worked out by hand.
