hart:
  _target_: detectbench.benchmark.data.corpora.hart.Hart
  about:
    fixed: true
    summary: 1,250 machine texts, rewritten by three commercial humanizers or edited by people.
    paper: >-
      Bao et al., 2025, arXiv:2503.00258. MIT; half of the borrowed human texts are for academic
      research only.
