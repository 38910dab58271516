# @package _global_
defaults:
  - override /dataset: [xsum, squad, longqa]
  - override /attack: [dipper, copa, copa_published]
  - override /detector: [likelihood]
quality: {judge: "${models.judge}"}
experiment:
  name: table_8
  title: "Table 8: text quality"
  defaults:
    attack.copa.retry: similarity # The authors' rule.
    detector.likelihood.model: ${models.ranker}
  rows: {dataset: Dataset, attack: Text}
  views: [quality]
  ratings: [] # Filled copies of table_8_sheet.csv, one to a rater.
  note: >-
    The judge rates rewrites only, with a prompt of ours. copa_published replays the rewrites of the
    paper's copa rows. Under models=paper, gpt-6-sol stands in for the retired GPT-4.
  paper:
    models: GPT-Neo for perplexity, GPT-4 as the judge, and ten raters.
    columns: [sim, perplexity, judge_fluency, judge_consistency, fluency, consistency]
    values:
      - [xsum, human, null, 16.11, 3.88, null, 4.40, null]
      - [xsum, machine, null, 8.857, 4.33, null, 4.94, null]
      - [xsum, dipper, 86.67, 14.76, 3.74, 3.76, 4.25, 4.26]
      - [xsum, copa, 94, 15.58, 4.64, 4.95, 4.74, 4.87]
      - [squad, human, null, 19.52, 3.60, null, 3.98, null]
      - [squad, machine, null, 10.28, 4.71, null, 4.81, null]
      - [squad, dipper, 75.33, 14.70, 3.53, 3.57, 4.02, 4.05]
      - [squad, copa, 88.67, 17.77, 4.56, 4.91, 4.56, 4.79]
      - [longqa, human, null, 27.54, 3.48, null, 3.75, null]
      - [longqa, machine, null, 7.79, 4.91, null, 4.99, null]
      - [longqa, dipper, 94.67, 11.61, 3.57, 4.11, 4.04, 4.23]
      - [longqa, copa, 95.33, 13.08, 4.57, 4.99, 4.53, 4.81]
