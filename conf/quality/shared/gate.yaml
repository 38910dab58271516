# The gate is the same under every preset, so that results can be compared.
language_model: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
min_length_ratio: 0.4 # In characters.
max_length_ratio: 2.0
max_loss_increase: 2.5 # Nats per token over the original's.
max_repetition: 0.2 # Share of repeated four-word runs over the original's.
judge: null # A chat model, local or openai:NAME, that rates fluency and consistency.
judge_tokens: 32 # The limit of its reply.
