raidar:
  _target_: detectbench.detectors.raidar.Raidar
  model: ${models.rewriter}
  classifier: logistic # Or mlp. The authors use both.
  max_growth: 1.25 # A rewrite stops at this many times the text's tokens.
  max_words: 350 # Of a longer text, as much as a rewrite of 512 tokens can cover.
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  prompts:
    - Revise this with your best effort
    - Help me polish this
    - Rewrite this for me
    - Make this fluent while doing minimal change
    - Refine this for me please
    - Concise this for me and keep all the information
    - Improve this in GPT way
  about:
    summary: A classifier on how much a chat model edits the text.
    paper: Mao et al., 2024, arXiv:2401.12970
    training_data: Cross-fitted on the run's dataset, or train_dataset.
    departures: >-
      Log-odds, not hard labels. The text is not counted as a rewrite of itself, which leaves 50
      features of 56. Edit ratios come from RapidFuzz, and are not rounded.
    checked: Its features against values worked out by hand.
