whitespace:
  _target_: detectbench.attacks.raid.Whitespace
  rate: 0.2
  about:
    fixed: true
    summary: Extra spaces after words.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: None.
    checked: Against outputs and counts worked out by hand.
