# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, dipper, raidar_a, copa, copa_published]
  - override /detector: [fast_detectgpt, tocsin]
experiment:
  name: figure_8
  title: "Figure 8: ROC curves from 0 to 5% FPR"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {dataset: Dataset, attack: Attack}
  views: [tpr, roc]
  note: >-
    The paper prints no values for this figure, so its figures here are those of its Table 1.
    copa_published replays the rewrites of the paper's copa rows.
  paper:
    claim: CoPA gives the lowest TPR at every FPR.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [sim, fast_detectgpt, tocsin]
    values:
      - [xsum, none, null, 95.33, 98.00]
      - [xsum, dipper, 86.67, 76.33, 74.67]
      - [xsum, raidar_a, 100.00, 84.67, 90.67]
      - [xsum, copa, 94.00, 17.00, 26.67]
