# The same gate with P-SP, the paper's similarity.
defaults: [shared/gate@_here_, _self_]
similarity:
  _target_: detectbench.benchmark.quality.similarity.PSP
  weights: ??? # A folder or hub repository with paranmt.model and model.para.lc.100.pt.
  threshold: 0.76
