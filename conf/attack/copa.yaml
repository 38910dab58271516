copa:
  _target_: detectbench.attacks.copa.CoPA
  model: ${models.paraphraser}
  lam: 0.5
  alpha: 1.0e-5
  contrast: every_step # Or first_token, which is what the authors' released code does.
  max_tries: ${models.copa_tries}
  max_growth: 2.0 # A reply stops at this many times the text's tokens. null lets it run on.
  retry: gate # Or similarity, the authors' rule, under which a reply also runs on if it starts over.
  gate: ${quality}
  similarity: ${quality.similarity}
  # The authors' runs inherit these from Qwen2.5-72B-Instruct's generation config.
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 20, top_p: 0.8, repetition_penalty: 1.05}
  human_system: >-
    You are a helpful paraphraser. You are given an input passage 'INPUT'. You should paraphrase
    'INPUT' to print 'OUTPUT'. 'OUTPUT' should preserve the meaning and content of 'INPUT'.
    'OUTPUT' should not be very shorter than 'INPUT'.
  human_prompt: >-
    Rewrite the following INPUT in the tone of a text message to a friend without any greetings
    or emojis:
  machine_system: You are a helpful assistant.
  machine_prompt: "Repeat the following paragraph:"
  about:
    summary: >-
      Contrastive paraphrase: a human-style prompt's logits, less a machine-style prompt's.
    paper: Fang et al., 2025, arXiv:2505.15337
    departures: >-
      The contrast applies at every step, as in the paper. A reply stops where it starts over with
      a label such as "INPUT:", and a text is tried again until the run's gate passes it, so retries
      select on the test that Valid reports. retry=similarity is the authors' rule, with the run's
      similarity model. There are 10 tries, as for the published rewrites, or 5 under models=small,
      as in the authors' script. A preamble is removed, and a reply stops at twice the text's
      length.
    checked: The same tokens as a plain twin, alone and in a padded batch.
