# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa]
  - override /detector: [fast_detectgpt]
experiment:
  name: figure_3
  title: "Figure 3: machine prompts"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {run: Sampled from, setting: Machine prompt}
  views: [tpr, lines, scores]
  runs:
    no attack: {select: {attack: [none]}}
    contrast:
      select: {attack: [copa]}
      axis: Machine prompt
      vary: attack.copa.machine_prompt
      values:
        repeat: "Repeat the following paragraph:"
        paraphrase: "Paraphrase the following paragraph:"
        polish: "Polish the following paragraph:"
        as an assistant: "Rewrite the following paragraph in the style of an AI assistant:"
    machine prompt alone:
      select: {attack: [copa]}
      set:
        attack.copa.lam: 0
        attack.copa.max_tries: 1
        attack.copa.human_system: ${attack.copa.machine_system}
      axis: Machine prompt
      vary: attack.copa.human_prompt
      values: ${..contrast.values}
  note: >-
    Only the prompt to repeat is the paper's. The others are ours, since its list could not be had.
    The paper's figures are from its Table 1.
  paper:
    claim: >-
      The more machine-like the text of the machine prompt alone, the better the contrast works.
    models: >-
      Qwen2.5-72B-Instruct paraphrases, gpt2-xl scores for Fast-DetectGPT, and Sim is by P-SP.
      Its texts are from XSum.
    columns: [fast_detectgpt]
    values:
      - [no attack, "", 95.33]
      - [contrast, repeat, 17.00]
