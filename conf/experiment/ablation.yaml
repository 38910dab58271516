# @package _global_
defaults:
  - override /dataset: [xsum]
  - override /attack: [none, copa]
  - override /detector: [logrank, fast_detectgpt, roberta]
experiment:
  name: ablation
  title: "Which part of CoPA does the work"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
  rows: {run: Tries, setting: Contrast}
  views: [tpr, lines]
  runs:
    no attack: {select: {attack: [none]}}
    once:
      select: {attack: [copa]}
      set: {attack.copa.max_tries: 1}
      axis: Contrast
      values:
        none: {attack.copa.lam: 0}
        first token: {attack.copa.contrast: first_token}
        every step: {attack.copa.contrast: every_step}
    retries:
      select: {attack: [copa]}
      axis: Contrast
      values: ${..once.values}
  note: >-
    The paper describes a contrast at every step, and no retries. The authors' released code
    contrasts the first token only, and retries.
