tocsin:
  _target_: detectbench.detectors.tocsin.TOCSIN
  base: fast_detectgpt # Any detector's name, or null for cohesiveness alone.
  model: facebook/bart-base@aadd2ab0ae0c8268c7c9693540e9904811f36177
  copies: 10
  deleted: 0.015
  signed: true
  about:
    summary: Token cohesiveness under BART, on top of any base detector.
    paper: Ma and Wang, 2024, arXiv:2409.16914
    training_data: None (zero-shot).
    departures: >-
      The exponent's sign follows the base score's, so that cohesiveness always raises the score;
      signed=false is the authors' code for Fast-DetectGPT. The base is the analytic
      Fast-DetectGPT with one model, and no constant is added for any dataset.
    checked: >-
      Against a plain twin, and BART's loss against the authors' code on three XSum texts.
