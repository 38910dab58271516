# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, redteam_prompt, copa, copa_published]
  - override /detector: [fast_detectgpt, tocsin]
experiment:
  name: table_6
  title: "Table 6: CoPA against RedTeaming"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {attack: Attack}
  note: >-
    The paper does not say which of RedTeaming's attacks it ran, or against which surrogate.
    copa_published replays the rewrites of the paper's copa rows.
  paper:
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [sim, fast_detectgpt, tocsin]
    values:
      - [none, null, 95.33, 98.00]
      - [redteam_prompt, 78.00, 30.00, 38.67]
      - [copa, 94.00, 17.00, 26.67]
