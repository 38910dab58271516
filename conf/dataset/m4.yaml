m4:
  _target_: detectbench.benchmark.data.files.HubDataset
  called: m4
  path: https://raw.githubusercontent.com/mbzuai-nlp/M4/main/data # Or a folder.
  files: [arxiv_chatGPT.jsonl, reddit_chatGPT.jsonl, wikipedia_chatgpt.jsonl]
  human: null # With `machine`, the columns of a file that has other names for them.
  machine: null
  about:
    summary: M4's abstracts, answers and articles, with ChatGPT's twins. Its other files can be named.
    paper: Wang et al., 2024, arXiv:2305.14902
    checked: On small files in its layout. The real files have not been read.
