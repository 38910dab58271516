shortcut:
  _target_: detectbench.detectors.shortcut.Shortcut
  about:
    summary: A control that sees only length, newlines, spacing and punctuation.
    paper: None; a control of this project.
    training_data: Cross-fitted on the run's dataset, or train_dataset.
    departures: None.
    checked: >-
      Its features against values worked out by hand, and chance level on shuffled labels.
    control: true
