homoglyph:
  _target_: detectbench.attacks.raid.Homoglyph
  rate: 1.0
  about:
    fixed: true
    summary: Look-alike Cyrillic and Greek letters for Latin ones.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: The letters come from Unicode's list of confusables, and the rate is honoured.
    checked: Against outputs and counts worked out by hand.
