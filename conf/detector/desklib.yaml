desklib:
  _target_: detectbench.detectors.classifier.Classifier
  model: desklib/ai-text-detector-v1.01@5fdea974cd4287c61674951ec78803aa274e2fb7
  machine_index: 0
  max_tokens: 768
  head: mean_pool
  about:
    summary: A DeBERTa-v3-large classifier trained on RAID.
    paper: None; see the model card.
    checkpoint: desklib/ai-text-detector-v1.01
    training_data: RAID, so it has seen RAID's attacks.
    departures: The logit, not its sigmoid.
    checked: >-
      Not run with the real weights. Loading is tested on a tiny DeBERTa with the same head.
