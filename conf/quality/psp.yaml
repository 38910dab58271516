# The same gate with P-SP, the paper's similarity. Its weights are not on the hub.
defaults: [shared/gate@_here_, _self_]
similarity:
  _target_: detectbench.benchmark.similarity.PSP
  folder: ??? # Holds paranmt.model and model.para.lc.100.pt.
  threshold: 0.76
