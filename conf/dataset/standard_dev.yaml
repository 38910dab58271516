standard_dev:
  _target_: detectbench.benchmark.data.corpora.standard.Standard
  part: dev
  copa: {news: xsum, wikipedia: squad, answers: longqa}
  about:
    fixed: true
    summary: Documents like those of standard, and none of them, for training and choosing settings.
    paper: >-
      From ten corpora, which docs/sources.md credits. One is for academic research only, and four
      state no licence.
