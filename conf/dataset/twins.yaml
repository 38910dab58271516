twins:
  _target_: detectbench.benchmark.data.built.Built
  humans: xsum # The dataset whose human texts are used, unless path is set.
  path: null # A file, or a dataset on the hub.
  subset: null
  split: train
  revision: null
  text: text
  documents: 150
  limit: ${limit}
  max_tokens: 512
  cut: matched # Single spaces and equal words. Or words, which keeps the twin's newlines, or none.
  writer:
    model: ${models.paraphraser}
    tokenizer: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
    system: You are a News writer.
    prompt: "Please write an article with about 150 words starting exactly with: {prefix}"
    prefix_tokens: 30
    max_tries: 3
    sampling: {max_new_tokens: 200, temperature: 0.8, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  endpoints: # By the start of a served model's name. endpoint.base_url replaces them.
    claude: {base_url: "https://api.anthropic.com/v1", api_key_env: ANTHROPIC_API_KEY}
    gemini:
      base_url: https://generativelanguage.googleapis.com/v1beta/openai
      api_key_env: GEMINI_API_KEY
      send_seed: false
  about:
    summary: Any human texts, and any model's continuation of the opening of each.
    paper: The recipe of Bao et al., 2024, arXiv:2310.05130
    departures: >-
      Both texts get single spaces, so that newlines give no twin away; cut=words is the authors'
      way. A local model's reply is started for it, and a twin that ends early is written again.
