# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa, dipper, recursive]
  - override /detector: [fast_detectgpt, tocsin]
experiment:
  name: figure_7
  title: "Figure 7: the number of rewrites"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {run: Attack, setting: Rewrites}
  views: [tpr, lines]
  runs:
    no attack: {select: {attack: [none]}}
    copa:
      select: {attack: [recursive]}
      set: {attack.recursive.attack: copa}
      axis: Rewrites
      vary: attack.recursive.rounds
      values: [1, 2, 3, 4]
    dipper:
      select: {attack: [recursive]}
      set: {attack.recursive.attack: dipper}
      axis: Rewrites
      vary: attack.recursive.rounds
      values: ${..copa.values}
  note: The paper prints no values for this figure, so its figures here are those of its Table 1.
  paper:
    claim: More rewrites gain little, and Dipper's lose the meaning.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [sim, fast_detectgpt, tocsin]
    values:
      - [no attack, "", null, 95.33, 98.00]
      - [copa, 1, 94.00, 17.00, 26.67]
      - [dipper, 1, 86.67, 76.33, 74.67]
