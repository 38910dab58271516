# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa]
  - override /detector: [fast_detectgpt]
experiment:
  name: figure_10
  title: "Figure 10: the human prompt alone"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {run: Attack}
  views: [tpr, scores, examples]
  runs:
    no attack: {select: {attack: [none]}}
    human prompt alone: {select: {attack: [copa]}, set: {attack.copa.lam: 0}}
    contrast: {select: {attack: [copa]}}
  note: The paper prints no values for this figure, so its figures here are those of its Table 1.
  paper:
    claim: The human prompt alone leaves some texts easy to detect, and the contrast mends that.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [fast_detectgpt]
    values:
      - [no attack, 95.33]
      - [contrast, 17.00]
