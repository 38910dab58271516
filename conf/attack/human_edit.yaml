human_edit:
  _target_: detectbench.attacks.stored.Replayed
  replays: human_edit
  about:
    summary: Machine texts as people edited them for HART, replayed from the dataset.
    paper: Bao et al., 2025, arXiv:2503.00258
    departures: Rewrites that do not match their original are left out.
