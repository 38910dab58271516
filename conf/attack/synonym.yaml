synonym:
  _target_: detectbench.attacks.synonym.Synonym
  rate: 0.5
  model: google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
  embedder: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  context_words: 20
  top: 20
  min_probability: 0.0025
  min_cosine: 0.6
  about:
    summary: BERT's guesses for masked words, where they mean much the same.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: >-
      A MiniLM cosine of 0.6 stands in for a fastText cosine of 0.5, and equal endings for equal
      part-of-speech tags.
    checked: The masked model's guesses against a plain twin.
