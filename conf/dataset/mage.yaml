mage:
  _target_: detectbench.benchmark.data.files.HubDataset
  called: mage
  path: hf://datasets/yaful/MAGE # Or a folder.
  files: [test.csv]
  machine_label: 0
  about:
    summary: MAGE's test texts, of 27 models. Its label 1 means human.
    paper: Li et al., 2024, arXiv:2305.13242
    checked: On small files in its layout. The real files have not been read.
