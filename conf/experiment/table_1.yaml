# @package _global_
defaults:
  - override /dataset: [xsum, squad, longqa]
  - override /attack: [none, dipper, raidar_a, copa, copa_published, dipper_published]
  - override /detector: [logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
experiment:
  name: table_1
  title: "Table 1: attacks on three datasets"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
    detector.roberta.double_special_tokens: true # The paper's tokenisation.
  rows: {dataset: Dataset, attack: Attack}
  fpr: 0.05
  runs:
    paper: {without: {attack: [dipper_published]}}
    public:
      select: {attack: [dipper_published]}
      set: {dataset: standard_small}
      texts: not the paper's texts
  note: >-
    copa_published replays the rewrites of the paper's copa rows. dipper_published replays Dipper's
    real rewrites of other texts, so compare it only with their TPR before the attack. Under models=paper,
    gpt-6-luna stands in for the retired gpt-3.5-turbo in DNA-GPT and Raidar.
  paper:
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for DetectGPT and Fast-DetectGPT,
      gpt-3.5-turbo continues for DNA-GPT, and Sim is by P-SP.
    columns: [sim, logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
    values:
      - [xsum, none, null, 63.33, 26.67, 80.00, 95.33, 28.75, 98.00, 66.67, 69.67]
      - [xsum, dipper, 86.67, 15.67, 2.67, 27.33, 76.33, 13.75, 74.67, 86.67, 48.00]
      - [xsum, raidar_a, 100.00, 49.00, 12.00, 22.64, 84.67, 16.25, 90.67, 55.33, 68.67]
      - [xsum, copa, 94.00, 4.67, 4.00, 21.33, 17.00, 0.00, 26.67, 22.67, 4.67]
      - [squad, none, null, 67.00, 12.67, 41.33, 93.50, 22.00, 92.67, 41.33, 79.67]
      - [squad, dipper, 75.33, 23.67, 2.67, 10.00, 77.67, 5.00, 75.33, 67.33, 53.33]
      - [squad, raidar_a, 95.33, 58.00, 12.33, 19.33, 81.67, 26.00, 84.00, 32.67, 73.50]
      - [squad, copa, 88.67, 8.33, 2.67, 8.67, 27.50, 5.00, 25.33, 7.33, 3.67]
      - [longqa, none, null, 73.83, 33.33, 10.67, 86.00, 36.25, 88.67, 38.67, 89.33]
      - [longqa, dipper, 94.67, 28.83, 6.00, 0.67, 75.00, 5.00, 67.33, 65.33, 74.00]
      - [longqa, raidar_a, 100.00, 59.33, 22.67, 1.33, 72.67, 33.75, 77.33, 28.00, 79.50]
      - [longqa, copa, 95.33, 14.50, 5.00, 0.00, 11.33, 0.00, 16.00, 6.67, 6.00]
