alternative_spelling:
  _target_: detectbench.attacks.raid.AlternativeSpelling
  rate: 1.0
  about:
    fixed: true
    summary: British spellings for American ones.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: Whole words only, from the breame package's list.
    checked: Against outputs and counts worked out by hand.
