# @package _global_
defaults:
  - override /dataset: [xsum, squad, longqa, sotu]
  - override /attack: [none, copa_published]
  - override /detector: [probe, shortcut]
protocol: matched
train_attack: [copa_published]
experiment:
  name: defence
  title: "The defence, trained on two datasets and tested on the third"
  rows: {setting: Trained on, dataset: Tested on, attack: Attack}
  views: [tpr, transfer]
  transfer_to: sotu
  runs:
    # Each one's settings are those that scripts/defence_settings.py chooses from the other two.
    xsum:
      select: {dataset: [xsum], attack: [copa_published]}
      values:
        squad+longqa:
          train_dataset: [squad, longqa]
          detector.probe.layer: 9
          detector.probe.penalty: 0.3
          detector.probe.weight: 0.4
    squad:
      select: {dataset: [squad], attack: [copa_published]}
      values:
        xsum+longqa:
          train_dataset: [xsum, longqa]
          detector.probe.layer: 9
          detector.probe.penalty: 30
          detector.probe.weight: 0.25
    longqa:
      select: {dataset: [longqa], attack: [copa_published]}
      values:
        xsum+squad:
          train_dataset: [xsum, squad]
          detector.probe.layer: 6
          detector.probe.penalty: 0.3
          detector.probe.weight: 0.4
    sotu:
      select: {dataset: [sotu], attack: [none]}
      values:
        squad+longqa: ${...xsum.values[squad+longqa]}
        xsum+longqa: ${...squad.values[xsum+longqa]}
        xsum+squad: ${...longqa.values[xsum+squad]}
