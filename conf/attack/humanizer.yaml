humanizer:
  _target_: detectbench.attacks.stored.Replayed
  replays: humanizer
  about:
    summary: HART's rewrites by BypassGPT, Humbot and Undetectable, replayed from the dataset.
    paper: Bao et al., 2025, arXiv:2503.00258
    departures: Rewrites that do not match their original are left out.
