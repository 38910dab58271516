liang:
  _target_: detectbench.benchmark.data.corpora.liang.Liang
  about:
    fixed: true
    summary: 394 texts by non-native writers and students, and 91 of them polished by GPT-4.
    paper: Liang et al., Patterns, 2023. MIT, by its badge.
