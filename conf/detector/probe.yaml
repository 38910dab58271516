probe:
  _target_: detectbench.detectors.probe.Probe
  encoder: FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b
  observer: ${models.base}
  performer: ${models.instruct}
  layer: 9
  crop: 32
  penalty: 3
  weight: 0.4
  statistics: 2
  about:
    summary: >-
      A defence: a linear probe of an encoder, plus Binoculars' ratios. Train it with train_attack.
    paper: None; a defence of this project, which docs/defence.md describes.
    training_data: Besides what it is fitted on, its default settings come from xsum, squad and longqa.
    departures: None.
    checked: Against a plain twin, and that spacing and look-alike letters change no score.
