homoglyph:
  _target_: detectbench.attacks.raid.Homoglyph
  rate: 1.0
  letters: aceiopxyABCEHIKMNOPTXZ # RAID's. j, s, J, S and Y have look-alikes too.
  about:
    fixed: true
    summary: Look-alike Cyrillic and Greek letters for Latin ones.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: >-
      Where RAID draws a Cyrillic or a Greek look-alike for a capital, this takes the Cyrillic one.
      The rate is honoured.
    checked: Against the letters in RAID's source, and outputs worked out by hand.
