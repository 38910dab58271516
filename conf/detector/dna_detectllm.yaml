dna_detectllm:
  _target_: detectbench.detectors.dna_detectllm.DNADetectLLM
  observer: ${models.base}
  performer: ${models.instruct}
  about:
    summary: Binoculars, averaged between the text and its most probable repair.
    paper: Zhu et al., 2025, arXiv:2509.15550
    training_data: None (zero-shot).
    departures: As for binoculars.
    checked: Against a plain twin, with two different models so that a swap fails.
