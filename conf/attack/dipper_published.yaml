dipper_published:
  _target_: detectbench.attacks.stored.Replayed
  replays: dipper
  about:
    summary: Dipper's rewrites as three corpora published them, replayed from the dataset.
    paper: >-
      Krishna et al., 2023, arXiv:2303.13408; run by the authors of DetectRL, OUTFOX and
      DNA-DetectLLM.
    departures: >-
      Each corpus chose its own settings. Rewrites that do not match their original are left out.
