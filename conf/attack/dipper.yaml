dipper:
  _target_: detectbench.attacks.dipper.Dipper
  model: kalpeshk2011/dipper-paraphraser-xxl@c1fbf7a958a2aab022e9e6f81f7a3139f9e6ee3c
  tokenizer: google/t5-v1_1-xxl
  lexical: 60
  order: 60
  window: 3
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 0, top_p: 0.75, repetition_penalty: 1.0}
  about:
    summary: An 11B T5 paraphraser, three sentences at a time.
    paper: Krishna et al., 2023, arXiv:2303.13408
    checkpoint: kalpeshk2011/dipper-paraphraser-xxl
    departures: >-
      The context is the output so far, with no generation prompt. Sentences are split by Punkt's
      rules with a list of abbreviations, not its trained model.
    checked: Not run with the real weights. Windowing and decoding are tested with t5-small.
