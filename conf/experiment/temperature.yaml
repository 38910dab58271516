# @package _global_
defaults:
  - override /dataset: [twins]
  - override /attack: [none]
  - override /detector: [logrank, fast_detectgpt, binoculars, roberta]
limit: 100
experiment:
  name: temperature
  title: "The generator's own temperature"
  defaults:
    dataset.twins.humans: sotu
    dataset.twins.writer.system: You are a speechwriter.
    dataset.twins.writer.prompt: "Please write a speech with about 150 words starting exactly with: {prefix}"
    dataset.twins.writer.sampling.max_new_tokens: 100
  rows: {setting: Temperature}
  views: [tpr, lines]
  runs:
    twins:
      axis: Temperature
      vary: dataset.twins.writer.sampling.temperature
      values: [0.6, 0.8, 1.0, 1.2]
  note: >-
    No text is attacked. The same human texts get a new twin at each temperature, with no top-k or
    top-p. The gate judges only rewrites, so nothing checks that a hot twin still makes sense.
