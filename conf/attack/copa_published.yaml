copa_published:
  _target_: detectbench.attacks.stored.Stored
  about:
    summary: >-
      The CoPA authors' own rewrites, by Qwen2.5-72B-Instruct, replayed from the dataset.
    paper: Fang et al., 2025, arXiv:2505.15337
    departures: None.
    checked: It gives the paper's RoBERTa figures exactly.
