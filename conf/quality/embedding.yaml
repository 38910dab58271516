# The gate is the same under every preset, so that results can be compared.
similarity:
  _target_: detectbench.benchmark.similarity.Embedding
  model: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  threshold: 0.79 # Calibrated in docs/quality.md.
language_model: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
min_length_ratio: 0.4 # In characters.
max_length_ratio: 2.0
max_loss_increase: 2.5 # Nats per token over the original's.
max_repetition: 0.2 # Share of repeated four-word runs over the original's.
judge: null # A chat model, local or openai:NAME, that rates fluency and consistency.
