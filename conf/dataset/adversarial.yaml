adversarial:
  _target_: detectbench.benchmark.data.corpora.adversarial.Adversarial
  about:
    fixed: true
    summary: 2,000 human texts from MAGE, and 1,996 machine texts paraphrased to evade RADAR.
    paper: Cheng et al., 2025, arXiv:2506.07001. Apache-2.0.
