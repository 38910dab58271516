agt:
  _target_: detectbench.benchmark.data.corpora.agt.Agt
  about:
    fixed: true
    summary: 500 human answers from HC3, and 566 by GPT-4.5 and DeepSeek R1.
    paper: AGT-2025, from a Tilburg thesis of 2025. It states no licence.
