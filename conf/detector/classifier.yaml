classifier:
  _target_: detectbench.detectors.classifier.Classifier
  model: ???
  machine_index: ???
  max_tokens: 512
  head: standard # Or mean_pool.
  about:
    summary: Any Hugging Face sequence classifier. Set its model and machine_index.
    paper: None.
    training_data: The checkpoint's own.
    departures: The log-odds of the machine class.
    checked: Against a plain twin, with either class as the machine's.
