file:
  _target_: detectbench.benchmark.data.files.File
  path: null
  text: text
  label: label
  id: id
  document: document
  domain: domain
  human: null # With `machine`, the columns of a pair of texts in each row.
  machine: null
  machine_label: null # One label, or a list.
  encoding: null # For a file that is not in UTF-8 or UTF-16, such as cp1252.
  stored_attack: null # In RAID's layout, the attack whose rows attack=stored replays.
  about:
    summary: Your own file. `--data FILE` selects it.
