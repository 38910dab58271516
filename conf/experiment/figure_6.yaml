# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa]
  - override /detector: [fast_detectgpt]
limit: 50
experiment:
  name: figure_6
  title: "Figure 6: the strength of the contrast"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {attack: Attack, setting: λ}
  views: [tpr, lines]
  runs:
    no attack: {select: {attack: [none]}}
    copa:
      select: {attack: [copa]}
      axis: λ
      vary: attack.copa.lam
      values: [0, 0.25, 0.5, 0.75, 1, 1.5]
  note: >-
    The paper plots its first 50 texts and prints no values, so its figures here are those of its
    Table 1. Our texts are a seeded sample.
  paper:
    claim: Every positive λ beats λ=0, and 0.5 is best.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [fast_detectgpt]
    values:
      - [none, "", 95.33]
      - [copa, 0.5, 17.00]
