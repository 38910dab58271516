# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [dipper, copa, copa_published]
  - override /detector: [fast_detectgpt]
limit: 20
experiment:
  name: figure_5
  title: "Figure 5: examples of rewrites"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {attack: Attack}
  views: [scores, examples]
  paper:
    claim: CoPA's rewrites keep the meaning, and read as more human than Dipper's.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
