mgteval:
  _target_: detectbench.benchmark.data.corpora.mgteval.MgtEval
  about:
    fixed: true
    summary: 1,138 human texts, and 802 paraphrases of human texts by DeepSeek and Qwen3.
    paper: Li and Zhou, 2026. Apache-2.0.
