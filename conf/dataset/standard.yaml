standard:
  _target_: detectbench.benchmark.data.corpora.standard.Standard
  part: test
  copa: {news: xsum, wikipedia: squad, answers: longqa}
  about:
    fixed: true
    summary: >-
      Over 2,000 documents in 8 domains, by 13 named models, with five kinds of real rewrites.
    paper: >-
      From ten corpora, which docs/sources.md credits. One is for academic research only, and four
      state no licence.
