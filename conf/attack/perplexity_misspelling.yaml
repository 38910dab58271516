perplexity_misspelling:
  _target_: detectbench.attacks.perplexity_misspelling.PerplexityMisspelling
  rate: 0.2
  model: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
  about:
    summary: Real misspellings of the most predictable words.
    paper: Dugan et al., 2024, arXiv:2405.07940
    departures: The misspellings are codespell's.
    checked: The order of words against a plain twin.
