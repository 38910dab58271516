answers:
  _target_: detectbench.benchmark.data.built.Built
  path: sentence-transformers/eli5 # A file, or a dataset on the hub.
  subset: null
  split: train
  revision: null
  text: answer
  question: question
  documents: 150
  limit: ${limit}
  cut: matched # Single spaces and equal words. Or words, which keeps the twin's newlines, or none.
  writer:
    model: ${models.paraphraser}
    tokenizer: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
    system: You are a helpful assistant that answers the question provided.
    prompt: "Answer the following question in 200-250 words.\n{question}"
    prefix_tokens: 0
    max_tries: 1
    sampling: {max_new_tokens: 300, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  endpoints: # By the start of a served model's name. endpoint.base_url replaces them.
    claude: {base_url: "https://api.anthropic.com/v1", api_key_env: ANTHROPIC_API_KEY}
    gemini:
      base_url: https://generativelanguage.googleapis.com/v1beta/openai
      api_key_env: GEMINI_API_KEY
      send_seed: false
  about:
    summary: Any questions with human answers, and any model's answer to each.
    paper: The recipe of Krishna et al., 2023, arXiv:2303.13408
    departures: Both answers get single spaces and equal words; cut=none is the paper's LongQA.
