gltr:
  _target_: detectbench.detectors.gltr.GLTR
  model: ${models.scorer}
  top: 10
  prepend_bos: false
  about:
    summary: Share of tokens among the model's ten best guesses.
    paper: Gehrmann et al., 2019, arXiv:1906.04043
    training_data: None (zero-shot).
    departures: >-
      The top 10, where RAID's code takes 11, and no start token, so that it shares the one pass.
      top=11 prepend_bos=true is RAID's form.
    checked: Against a plain twin.
