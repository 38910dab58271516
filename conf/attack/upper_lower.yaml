upper_lower:
  _target_: detectbench.attacks.raid.UpperLower
  rate: 0.05
  about:
    fixed: true
    summary: Flips the case of some words' first letters.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: None.
    checked: Against outputs and counts worked out by hand.
