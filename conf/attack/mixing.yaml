mixing:
  _target_: detectbench.attacks.mixing.Mixing
  share: 0.25
  about:
    summary: A quarter of a machine text's sentences give way to sentences of its human twin.
    paper: DetectRL (Wu et al., 2024, arXiv:2410.23746)
    departures: >-
      No sentence is drawn twice, and none that the text already has. As in the paper, a text of
      under four sentences stays as it is. The gate does not judge the meaning, which mixing changes.
    checked: The count, and that every sentence is from one of the two texts.
