# @package _global_
defaults:
  - override /dataset: [xsum_gpt4, twins]
  - override /attack: [none, dipper, raidar_a, copa]
  - override /detector: [logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
experiment:
  name: table_2
  title: "Table 2: XSum by GPT-4 and Claude 3.5"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
    detector.roberta.double_special_tokens: true # The paper's tokenisation.
    dataset.twins.cut: words
  rows: {dataset: Source, attack: Attack}
  runs:
    released: {select: {dataset: [xsum_gpt4]}}
    built:
      select: {dataset: [twins]}
      vary: dataset.twins.writer.model
      values: []
      presets: {paper: ["openai:claude-sonnet-5-6"]}
  note: >-
    The paper's Claude texts were not released, and Claude 3.5 is retired. Under models=paper,
    claude-sonnet-5-6 stands in for it and writes new texts, and
    gpt-6-luna stands in for the retired gpt-3.5-turbo in DNA-GPT and Raidar.
  paper:
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for DetectGPT and Fast-DetectGPT,
      gpt-3.5-turbo continues for DNA-GPT, and Sim is by P-SP.
    columns: [sim, logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
    values:
      - [xsum_gpt4, none, null, 30.00, 6.00, 35.33, 51.67, 24.17, 73.33, 32.67, 46.00]
      - [xsum_gpt4, dipper, 91.33, 8.67, 0.67, 30.67, 64.33, 20.83, 64.67, 78.00, 37.67]
      - [xsum_gpt4, raidar_a, 100.00, 35.00, 9.50, 34.67, 68.33, 20.83, 82.00, 47.33, 60.50]
      - [xsum_gpt4, copa, 94.67, 2.00, 0.67, 18.67, 15.33, 10.83, 20.00, 20.67, 6.83]
      - [claude-3-5-sonnet-20241022, none, null, 42.67, 21.67, 24.67, 50.00, 36.67, 70.00, 19.33, 30.67]
      - [claude-3-5-sonnet-20241022, dipper, 82.00, 18.17, 0.33, 20.67, 38.67, 0.00, 36.67, 77.33, 40.33]
      - [claude-3-5-sonnet-20241022, raidar_a, 100.00, 46.83, 18.77, 15.33, 41.33, 41.64, 66.00, 20.67, 38.00]
      - [claude-3-5-sonnet-20241022, copa, 98.00, 1.33, 0.67, 6.67, 4.00, 0.00, 8.00, 7.33, 1.33]
