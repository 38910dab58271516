formatting:
  _target_: detectbench.detectors.formatting.Formatting
  about:
    summary: A control that sees only length, spacing, markdown, quotes and how a text opens and ends.
    paper: None; a control of this project.
    training_data: Cross-fitted on the run's dataset, or train_dataset.
    departures: None.
    checked: Its features against values worked out by hand.
    control: true
