normalised:
  _target_: detectbench.detectors.normalised.Normalised
  base: fast_detectgpt # Any detector's name.
  about:
    summary: A defence that folds Unicode and spacing before any base detector.
    paper: None; a defence of this project.
    training_data: The base detector's.
    departures: None.
    checked: >-
      Look-alike letters, zero-width characters and extra spaces leave its score unchanged.
