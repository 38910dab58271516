temp_paraphraser:
  _target_: detectbench.attacks.temp_paraphraser.TempParaphraser
  model: huangjj877/TempParaphraser
  target: # Or a detector's name.
    _target_: detectbench.detectors.classifier.Classifier
    model: Hello-SimpleAI/chatgpt-detector-roberta
    machine_index: 1
  candidates: 7
  max_growth: 2.0
  sampling: {max_new_tokens: 512, temperature: 1.2, top_k: 0, top_p: 1.0, repetition_penalty: 1.05}
  system: >-
    Rewrite the following text to sound more natural and human-like. Keep the same information and
    overall structure, but use more casual language, varied sentence structures, and add subtle
    personal touches.
  about:
    summary: A tuned model rewrites each sentence seven times, and a detector picks the most human.
    paper: TempParaphraser, EMNLP 2025; github.com/HJJWorks/TempParaphraser
    checkpoint: huangjj877/TempParaphraser
    departures: >-
      Sentences are split by Punkt's rules, not at every full stop, and the text keeps its own
      spacing. The detector reads the last 1,500 characters before a candidate, so candidates do not
      tie in a long text, and its log-odds decide. A candidate that never ends is dropped.
    checked: >-
      Not run with the real weights. The choice is tested against a plain twin, with tiny models.
