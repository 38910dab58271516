# The gate is the same under every preset, so that results can be compared.
# docs/quality.md explains each limit.
min_length_ratio: 0.4 # In characters.
max_length_ratio: 2.0
max_repetition: 0.2 # Share of repeated four-word runs over the original's.
similarity_slack: 0.2 # How far under its threshold the similarity of a valid rewrite may lie.
languages: [en]
language_model: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
max_loss_increase: 2.5 # Nats per token over the original's.
max_stretch_loss: 7.2 # Nats per token in the worst 32 tokens.
meaning:
  reader:
    embedder: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    entailment: cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
  max_gap: 0.55
  max_added_words: 16
  max_changed_numbers: 0.6
  max_changed_facts: 0.2
  max_contradicted: 0.2
  max_disorder: 0.35
  min_entailed: 0.12
judge: null # A chat model, local or openai:NAME, that rates fluency and consistency.
judge_tokens: 32 # The limit of its reply.
