radar:
  _target_: detectbench.detectors.classifier.Classifier
  model: TrustSafeAI/RADAR-Vicuna-7B@4ff1f23a69a36aa1df47b0933be6279f1b896c9b
  machine_index: 0
  max_tokens: 512
  about:
    summary: A RoBERTa classifier trained against a paraphraser.
    paper: Hu et al., 2023, arXiv:2307.03838
    checkpoint: TrustSafeAI/RADAR-Vicuna-7B
    training_data: OpenWebText, with Vicuna-7B continuations and their paraphrases.
    departures: The logit difference, since probabilities saturate.
    checked: >-
      Not run with the real weights. Loading is tested on a tiny RoBERTa, and the machine index is
      RAID's.
