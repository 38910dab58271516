surprisal:
  _target_: detectbench.attacks.surprisal.Surprisal
  model: ${models.paraphraser}
  surrogate: ${models.surrogate} # It needs the paraphraser's tokenizer.
  entailment: cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
  lam: 0.5
  alpha: 0.02
  max_tries: 3 # For each sentence.
  min_entailed: 0.5
  min_length_ratio: 0.5
  max_growth: 1.0 # A reply stops at this many times the sentence's tokens, and 32 more.
  sampling: {max_new_tokens: 256, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  system: >-
    Paraphrase the user's sentence. Keep its meaning, names and numbers. Reply with the paraphrase
    alone.
  about:
    summary: >-
      Our own attack: each sentence is paraphrased in words that a base model would not expect.
    paper: None. Its sampling follows contrastive decoding (Li et al., 2023, arXiv:2210.15097).
    training_data: None. Its settings were chosen on standard_dev.
    departures: >-
      It queries no detector. It checks each sentence with the default gate's entailment model, so
      retries select on part of the test that Valid reports.
    checked: The same tokens as a plain twin, alone and in a padded batch.
