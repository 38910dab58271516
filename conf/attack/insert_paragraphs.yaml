insert_paragraphs:
  _target_: detectbench.attacks.raid.InsertParagraphs
  rate: 0.5
  about:
    fixed: true
    summary: Blank lines between some sentences.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: Sentences are split by Punkt's rules with a list of abbreviations.
    checked: Against outputs and counts worked out by hand.
