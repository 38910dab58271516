roberta_large:
  _target_: detectbench.detectors.classifier.Classifier
  model: openai-community/roberta-large-openai-detector@38f3e0ccf205e9c4e0b38ae9d75ec948141bf832
  machine_index: 0
  max_tokens: 512
  double_special_tokens: false
  about:
    summary: OpenAI's RoBERTa-large classifier.
    paper: Solaiman et al., 2019, arXiv:1908.09203
    checkpoint: openai-community/roberta-large-openai-detector
    training_data: WebText and the output of GPT-2 1.5B.
    departures: The logit difference, since probabilities saturate.
    checked: AUROC and TPR on XSum against reference figures.
