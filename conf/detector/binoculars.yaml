binoculars:
  _target_: detectbench.detectors.binoculars.Binoculars
  observer: ${models.base}
  performer: ${models.instruct}
  about:
    summary: Perplexity over the cross-perplexity of two related models.
    paper: Hans et al., 2024, arXiv:2401.12070
    training_data: None (zero-shot).
    departures: >-
      Negated. Both terms cover the same positions, where the authors' cross-entropy takes one
      more. Texts are cut at max_tokens, not at 512.
    checked: Against a plain twin, with two different models so that a swap fails.
