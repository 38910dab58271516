defaults: [shared/gate@_here_, _self_]
similarity:
  _target_: detectbench.benchmark.quality.similarity.Embedding
  model: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  threshold: 0.79 # Calibrated in docs/quality.md.
