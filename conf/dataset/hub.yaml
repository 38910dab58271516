hub:
  _target_: detectbench.benchmark.data.files.HubDataset
  path: null
  subset: null
  split: test
  revision: null
  text: text
  label: label
  id: id
  document: document
  domain: domain
  machine_label: null
  stored_attack: null # In RAID's layout, the attack whose rows attack=stored replays.
  about:
    summary: A labelled dataset that the `datasets` library can load.
