defaults:
  - _self_
  - models: small
  - dataset: sotu
  - attack: [none, copa, raidar_a]
  - detector: [logrank, fast_detectgpt, tocsin, roberta]
  - quality: embedding
  - wandb: disabled
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

suite: null # Frozen texts and rewrites, in place of dataset= and attack=.
suite_attacks: [] # Only these of its attacks.

limit: null # Source documents per dataset, as a seeded sample.
attack_limit: null # Attacks rewrite only this many of them. Every human text still sets the threshold.
seed: 0
fpr: [0.05, 0.01]
protocol: as_is # Or matched, or [as_is, matched].

# Detectors that learn are cross-fitted in folds, unless other datasets are named.
folds: 5
train_dataset: [] # Names of datasets, or files.
train_attack: [] # Attacks whose rewrites join the machine texts in training.
train_protocol: null # as_is or matched, for the training texts. null follows protocol.

split: 1 # Share the texts among this many processes or cluster jobs.
device: auto
dtype: auto # float32, but bfloat16 for generation where the hardware has it.
max_tokens: 2048 # A language model reads at most this much of a text.
batch_tokens: null # Tokens per scoring batch. null suits the device.
batch_rows: null # Rows of the decode loop. null suits the device and its memory.
cuda_graphs: false # Whether a decode step on one GPU is a CUDA graph.
allow_pickle: false # Whether to load a checkpoint that has no safetensors weights.

# For models named openai:NAME.
endpoint:
  base_url: null # null is OPENAI_BASE_URL, or else OpenAI.
  api_key_env: OPENAI_API_KEY
  concurrency: 8
  timeout: 120
  retries: 5
  extra_sampling: false # Also send top_k and repetition_penalty, which vLLM takes.
  send_seed: true # Gemini's endpoint refuses a seed.
  # For these four, null is what the model is known to need.
  send_temperature: null # false leaves it out, for a model that refuses one.
  send_top_p: null
  reasoning_effort: null # Such as none or low.
  thinking_tokens: null # Added to each request's token limit.

results_dir: results
cache_dir: null # null is ~/.cache/detectbench.
data_dir: null # null is data/ in cache_dir.

# Set by attack=all and detector=all.
skip_unavailable:
  attack: false
  detector: false

# Results hold their own settings, so Hydra keeps no copy. A cluster's logs go beside the results.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${results_dir}/jobs/${now:%Y%m%d-%H%M%S}"}
  job: {name: detectbench}
