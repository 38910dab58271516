hc3:
  _target_: detectbench.benchmark.data.files.HubDataset
  called: hc3
  path: hf://datasets/Hello-SimpleAI/HC3 # Or a folder.
  files: [all.jsonl]
  about:
    summary: Questions, with answers by people and by ChatGPT.
    paper: Guo et al., 2023, arXiv:2301.07597
    checked: On small files in its layout. The real files have not been read.
