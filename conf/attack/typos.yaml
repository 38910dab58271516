typos:
  _target_: detectbench.attacks.typos.Typos
  rate: 0.1
  about:
    fixed: true
    summary: Swaps, drops, doubles or mistypes a letter inside some words.
    paper: The edits are DeepWordBug's (Gao et al., 2018, arXiv:1801.04354).
    departures: >-
      Words are drawn at random, and no detector is queried. A new letter is the same one again, or
      its neighbour on the keyboard.
    checked: Each changed word is one edit from its original, and keeps its first and last letters.
