detectrl:
  _target_: detectbench.benchmark.data.corpora.detectrl.DetectRl
  about:
    fixed: true
    summary: 1,008 human and 1,008 machine texts in four domains, with Dipper and back-translation.
    paper: Wu et al., 2024, arXiv:2410.23746. It states no licence.
