zero_width_space:
  _target_: detectbench.attacks.raid.ZeroWidthSpace
  rate: 1.0
  about:
    fixed: true
    summary: A zero-width space after each character.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: None.
    checked: Against outputs and counts worked out by hand.
