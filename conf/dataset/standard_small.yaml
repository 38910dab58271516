standard_small:
  _target_: detectbench.benchmark.data.corpora.standard.Standard
  part: small
  copa: {news: xsum, wikipedia: squad, answers: longqa}
  about:
    fixed: true
    summary: 260 of standard's documents, for slow detectors.
    paper: >-
      From ten corpora, which docs/sources.md credits. One is for academic research only, and four
      state no licence.
