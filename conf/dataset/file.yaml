file:
  _target_: detectbench.benchmark.data.files.File
  path: null
  text: text
  label: label
  id: id
  document: document
  domain: domain
  machine_label: null
  stored_attack: null # In RAID's layout, the attack whose rows attack=stored replays.
  about:
    summary: Your own file. `--data FILE` selects it.
