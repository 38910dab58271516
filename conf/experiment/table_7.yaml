# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa_published]
  - override /detector: [roberta, finetuned]
train_dataset: [squad, longqa]
train_attack: [copa_published]
train_protocol: matched
experiment:
  name: table_7
  title: "Table 7: adversarial training"
  defaults:
    detector.roberta.double_special_tokens: true # The paper's tokenisation.
  rows: {attack: Attack}
  note: >-
    The paper's training texts were not released. Ours are the other two datasets, with spacing and
    lengths matched.
  paper:
    models: >-
      RoBERTa-large, fine-tuned for 10 epochs on 10,000 texts. The figures without training are
      those of the base size.
    columns: [roberta, finetuned]
    values:
      - [none, 66.67, 99.78]
      - [copa_published, 22.67, 78.00]
