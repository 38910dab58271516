newlines:
  _target_: detectbench.detectors.newlines.Newlines
  about:
    summary: A control that counts newlines.
    paper: None; a control of this project.
    training_data: None (zero-shot).
    departures: None.
    checked: Against reference figures on the three published datasets.
    control: true
