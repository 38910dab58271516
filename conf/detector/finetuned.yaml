finetuned:
  _target_: detectbench.detectors.finetuned.FineTuned
  model: ${models.classifier} # Any encoder. One without a head of two classes gets a new one.
  machine_index: 0 # Which output of an existing head means machine.
  max_tokens: 512
  training:
    epochs: ${models.fine_tuning.epochs}
    learning_rate: ${models.fine_tuning.learning_rate}
    batch: ${models.fine_tuning.batch}
    tokens: ${models.fine_tuning.tokens} # A longer text gives a random crop in each epoch.
    top_layers: ${models.fine_tuning.top_layers} # null trains every layer.
  about:
    summary: An encoder fine-tuned on the training texts. With train_attack=copa, the paper's defence.
    paper: Fang et al., 2025, arXiv:2505.15337, Appendix F
    training_data: Besides what it is fitted on, the checkpoint's own.
    departures: >-
      The paper's 10,000 training texts were not released, and it states no rate or batch. Under
      models=small the checkpoint is the base size, and only its top layers are trained, on crops.
    checked: >-
      It learns a planted difference, frozen layers stay as they were, and stock transformers gives
      the same scores from the saved folder.
