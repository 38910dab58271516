roberta:
  _target_: detectbench.detectors.classifier.Classifier
  model: openai-community/roberta-base-openai-detector@6cba99c003b711c7fe94f8a3aa2be35a792cb6fa
  machine_index: 0
  max_tokens: 512
  double_special_tokens: false
  about:
    summary: OpenAI's RoBERTa-base classifier.
    paper: Solaiman et al., 2019, arXiv:1908.09203
    checkpoint: openai-community/roberta-base-openai-detector
    training_data: WebText and the output of GPT-2 1.5B.
    departures: >-
      The logit difference, since probabilities saturate. double_special_tokens=true repeats the
      CoPA paper's tokenisation.
    checked: >-
      All twelve figures of the CoPA paper's Tables 1 and 4, and per-text scores on 450 XSum
      texts.
