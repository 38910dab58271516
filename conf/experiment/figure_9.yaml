# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa]
  - override /detector: [fast_detectgpt, tocsin]
experiment:
  name: figure_9
  title: "Figure 9: sampling parameters"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {run: Parameter, setting: Value}
  views: [tpr, lines]
  runs:
    no attack: {select: {attack: [none]}}
    top_p:
      select: {attack: [copa]}
      axis: Top-p
      vary: attack.copa.sampling.top_p
      values: [0.6, 0.8, 1.0]
    top_k:
      select: {attack: [copa]}
      axis: Top-k
      vary: attack.copa.sampling.top_k
      values: [5, 20, 100]
    temperature:
      select: {attack: [copa]}
      axis: Temperature
      vary: attack.copa.sampling.temperature
      values: [0.7, 1.0, 1.3]
  note: >-
    The paper prints no values for this figure, so its figures here are those of its Table 1. The
    values that are tried are ours.
  paper:
    claim: TPR falls as top-p, top-k or the temperature rises.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [sim, fast_detectgpt, tocsin]
    values:
      - [no attack, "", null, 95.33, 98.00]
      - [temperature, 1.0, 94.00, 17.00, 26.67]
