imbd:
  _target_: detectbench.benchmark.data.corpora.imbd.Imbd
  tasks: [generation, polish]
  about:
    fixed: true
    summary: 150 news articles, each continued and polished by GPT-4o.
    paper: Chen et al., 2024, arXiv:2412.10432. Apache-2.0.
