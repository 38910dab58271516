raft:
  _target_: detectbench.attacks.raft.RAFT
  model: ${models.paraphraser}
  proxy: ${models.scorer}
  target: logrank
  rate: 0.1
  candidates: 15
  sampling: {max_new_tokens: 64, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: Greedy word swaps, chosen by querying a detector.
    paper: Wang et al., 2024, arXiv:2410.03658
    departures: >-
      The preset's paraphraser lists the alternatives, all at once, from each word's original
      sentence. Whole words are replaced, only list items count as candidates, and equal endings
      stand in for equal part-of-speech tags.
    checked: Against scripted proposals and a target whose optimum is known.
