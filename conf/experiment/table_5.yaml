# @package _global_
defaults:
  - override /dataset: [xsum, squad, longqa]
  - override /attack: [none, copa]
  - override /detector: [fast_detectgpt, tocsin, r_detect]
experiment:
  name: table_5
  title: "Table 5: other paraphrasers"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {dataset: Dataset, attack: Attack, setting: Paraphraser}
  runs:
    none: {select: {attack: [none]}}
    reasoning:
      select: {attack: [copa]}
      # Room to think. The thinking is no part of the rewrite.
      set: {attack.copa.max_growth: null, attack.copa.sampling.max_new_tokens: 4096}
      vary: attack.copa.model
      values: []
      presets:
        gpu: [deepseek-ai/DeepSeek-R1-Distill-Qwen-7B]
        paper: [deepseek-ai/DeepSeek-R1-Distill-Qwen-32B, Qwen/QwQ-32B]
    plain:
      select: {attack: [copa]}
      vary: attack.copa.model
      values: ["${models.instruct}", "${models.paraphraser}"]
      presets:
        medium: [HuggingFaceTB/SmolLM2-360M-Instruct, "${models.paraphraser}"]
        paper: [Qwen/Qwen2.5-7B-Instruct, zai-org/glm-4-9b-chat-hf, "${models.paraphraser}"]
  note: >-
    The paper's R-Detect figures for no attack and for Qwen2.5-72B are those of its Table 4, at 1%
    FPR.
  paper:
    models: gpt2-xl scores for Fast-DetectGPT.
    columns: [fast_detectgpt, tocsin, r_detect]
    values:
      - [xsum, none, "", 95.33, 98.00, 49.33]
      - [xsum, copa, DeepSeek-R1-Distill-Qwen-32B, 24.33, 42.67, 6.33]
      - [xsum, copa, QwQ-32B, 11.33, 10.00, 0.00]
      - [xsum, copa, Qwen2.5-7B-Instruct, 17.33, 26.00, 1.33]
      - [xsum, copa, glm-4-9b-chat-hf, 31.33, 87.00, 38.33]
      - [xsum, copa, Qwen2.5-72B-Instruct, 17.00, 26.67, 0.00]
      - [squad, none, "", 93.50, 92.67, 58.00]
      - [squad, copa, DeepSeek-R1-Distill-Qwen-32B, 26.83, 42.00, 13.00]
      - [squad, copa, QwQ-32B, 9.50, 17.33, 0.00]
      - [squad, copa, Qwen2.5-7B-Instruct, 33.33, 26.00, 1.67]
      - [squad, copa, glm-4-9b-chat-hf, 31.33, 81.33, 39.67]
      - [squad, copa, Qwen2.5-72B-Instruct, 27.50, 25.33, 0.00]
      - [longqa, none, "", 86.00, 88.67, 74.33]
      - [longqa, copa, DeepSeek-R1-Distill-Qwen-32B, 14.67, 26.00, 22.67]
      - [longqa, copa, QwQ-32B, 11.33, 2.00, 0.00]
      - [longqa, copa, Qwen2.5-7B-Instruct, 14.00, 18.00, 3.00]
      - [longqa, copa, glm-4-9b-chat-hf, 27.33, 78.00, 47.33]
      - [longqa, copa, Qwen2.5-72B-Instruct, 11.33, 16.00, 3.00]
