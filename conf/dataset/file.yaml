file:
  _target_: detectbench.benchmark.data.files.File
  path: null
  text: text
  label: label
  id: id
  document: document
  domain: domain
  machine_label: null
  about:
    summary: Your own file. `--data FILE` selects it.
