number:
  _target_: detectbench.attacks.raid.Number
  rate: 0.5
  about:
    fixed: true
    summary: Redraws the digits of some numbers.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: None. It changes facts, which the quality gate does not notice.
    checked: Against outputs and counts worked out by hand.
