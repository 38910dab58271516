truncate:
  _target_: detectbench.attacks.truncate.Truncate
  keep: 0.7
  about:
    summary: >-
      A control that only cuts the text short. It never counts as a detector's worst attack.
    checked: Against outputs and counts worked out by hand.
    control: true
