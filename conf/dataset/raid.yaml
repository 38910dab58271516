raid:
  _target_: detectbench.benchmark.data.files.HubDataset
  called: raid
  path: hf://datasets/liamdugan/raid@865cac74188466cb0c3b7574a10204007b57a459 # Or a folder.
  files: [train.csv] # test.csv has no labels; see `detectbench raid`.
  stored_attack: null # The attack whose rows attack=stored replays.
  about:
    summary: RAID's labelled texts, of 11 models in 8 domains. The download is 12 GB.
    paper: Dugan et al., 2024, arXiv:2405.07940
    checked: On small files in its layout. The real files have not been read.
