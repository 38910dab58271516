back_translation_published:
  _target_: detectbench.attacks.stored.Replayed
  replays: back_translation
  about:
    summary: DetectRL's translations into another language and back, replayed from the dataset.
    paper: Wu et al., 2024, arXiv:2410.23746
    departures: Rewrites that do not match their original are left out.
