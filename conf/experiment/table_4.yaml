# @package _global_
defaults:
  - override /dataset: [xsum, squad, longqa]
  - override /attack: [none, dipper, raidar_a, copa, copa_published]
  - override /detector: [logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
experiment:
  name: table_4
  title: "Table 4: attacks on three datasets, at 1% FPR"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
    detector.roberta.double_special_tokens: true # The paper's tokenisation.
  rows: {dataset: Dataset, attack: Attack}
  fpr: 0.01
  note: >-
    copa_published replays the rewrites of the paper's copa rows. Under models=paper,
    gpt-6-luna stands in for the retired gpt-3.5-turbo in DNA-GPT and Raidar.
  paper:
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for DetectGPT and Fast-DetectGPT,
      gpt-3.5-turbo continues for DNA-GPT, and Sim is by P-SP.
    columns: [sim, logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
    values:
      - [xsum, none, null, 32.44, 6.00, 41.33, 83.00, 5.75, 94.67, 44.67, 49.33]
      - [xsum, dipper, 86.67, 7.33, 0.00, 8.00, 44.67, 2.75, 46.00, 74.00, 28.33]
      - [xsum, raidar_a, 100.00, 21.00, 1.00, 5.33, 57.33, 3.25, 85.33, 39.33, 58.67]
      - [xsum, copa, 94.00, 2.00, 0.01, 5.33, 4.67, 0.00, 18.00, 9.33, 0.00]
      - [squad, none, null, 20.50, 2.67, 0.00, 82.33, 4.44, 83.33, 15.33, 58.00]
      - [squad, dipper, 75.33, 3.00, 1.33, 1.33, 57.67, 1.00, 50.00, 39.33, 43.33]
      - [squad, raidar_a, 95.33, 21.33, 5.33, 0.00, 59.33, 5.20, 68.00, 8.67, 48.67]
      - [squad, copa, 88.67, 1.17, 1.33, 0.00, 9.67, 1.00, 12.67, 1.33, 0.00]
      - [longqa, none, null, 28.50, 7.50, 0.00, 74.00, 7.25, 82.67, 28.67, 74.33]
      - [longqa, dipper, 94.67, 6.50, 0.00, 0.00, 55.67, 1.00, 31.33, 49.33, 63.33]
      - [longqa, raidar_a, 100.00, 15.83, 2.17, 0.00, 48.67, 6.75, 64.00, 15.33, 70.33]
      - [longqa, copa, 95.33, 2.67, 1.33, 0.00, 5.33, 0.00, 8.67, 2.00, 3.00]
