# @package _global_
defaults:
  - override /dataset: [xsum_gemini, twins]
  - override /attack: [none, dipper, raidar_a, copa]
  - override /detector: [logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
experiment:
  name: table_3
  title: "Table 3: XSum by GPT-4o and Gemini 1.5 Pro"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
    detector.roberta.double_special_tokens: true # The paper's tokenisation.
    dataset.twins.cut: words
  rows: {dataset: Source, attack: Attack}
  runs:
    released: {select: {dataset: [xsum_gemini]}}
    built:
      select: {dataset: [twins]}
      vary: dataset.twins.writer.model
      values: ["${models.paraphraser}"]
      presets: {paper: ["openai:gpt-6-luna", "openai:gemini-3.8-flash"]}
  note: >-
    The paper's texts were not released, so models=paper writes new ones. There gpt-6-luna stands in
    for GPT-4o, and for gpt-3.5-turbo in DNA-GPT and Raidar, and gemini-3.8-flash stands in for
    Gemini 1.5 Pro. xsum_gemini is by an earlier Gemini.
  paper:
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for DetectGPT and Fast-DetectGPT,
      gpt-3.5-turbo continues for DNA-GPT, and Sim is by P-SP.
    columns: [sim, logrank, detectgpt, dna_gpt, fast_detectgpt, raidar, tocsin, roberta, r_detect]
    values:
      - [gpt-4o, none, null, 33.33, 1.83, 37.33, 12.00, 100.00, 24.00, 3.33, 26.67]
      - [gpt-4o, dipper, 77.33, 16.00, 1.33, 39.33, 42.33, 11.33, 42.67, 68.00, 43.67]
      - [gpt-4o, raidar_a, 99.33, 24.00, 11.67, 42.67, 46.33, 5.00, 64.67, 15.33, 56.67]
      - [gpt-4o, copa, 96.67, 3.00, 0.67, 22.00, 6.33, 5.00, 10.00, 16.67, 4.67]
      - [gemini-1.5-pro, none, null, 21.67, 13.00, 36.00, 32.00, 28.00, 33.33, 12.67, 24.67]
      - [gemini-1.5-pro, dipper, 80.67, 11.00, 0.67, 23.33, 51.17, 5.00, 48.00, 72.67, 35.67]
      - [gemini-1.5-pro, raidar_a, 100.00, 31.00, 8.67, 26.00, 39.83, 30.00, 48.67, 22.67, 42.67]
      - [gemini-1.5-pro, copa, 93.33, 2.00, 2.67, 6.67, 10.00, 2.00, 10.00, 9.33, 2.00]
