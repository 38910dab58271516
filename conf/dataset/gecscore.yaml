gecscore:
  _target_: detectbench.benchmark.data.corpora.gecscore.GecScore
  about:
    fixed: true
    summary: 1,000 news articles and stories, with twins by GPT-4o, Claude 3.5 Sonnet and Llama 3.
    paper: Wu et al., 2024, arXiv:2405.04286. Apache-2.0, by its badge.
