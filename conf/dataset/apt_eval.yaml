apt_eval:
  _target_: detectbench.benchmark.data.corpora.apt_eval.AptEval
  about:
    fixed: true
    summary: 300 human texts, each barely polished by GPT-4o and by DeepSeek.
    paper: Saha and Feizi, ACL Findings 2025. It states no licence.
