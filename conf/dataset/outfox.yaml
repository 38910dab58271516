outfox:
  _target_: detectbench.benchmark.data.corpora.outfox.Outfox
  splits: [test, valid] # Only test has rewrites.
  evasive: true # Add the 500 essays that were written to evade a detector.
  about:
    fixed: true
    summary: 1,000 students' essays, twins by gpt-3.5-turbo, and Dipper's rewrites of half.
    paper: Koike et al., AAAI 2024. Apache-2.0.
