redteam_genetic:
  _target_: detectbench.attacks.redteam_substitution.Genetic
  model: ${models.paraphraser}
  target: likelihood # What the search lowers. Any detector that needs no fitting.
  rate: 0.2
  candidates: 10
  population: 10
  max_generations: null
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: A genetic search over those substitutions, for a low likelihood.
    paper: Shi et al., 2024, arXiv:2305.19713
    departures: >-
      As for redteam_substitution. The likelihood is the preset's, since a text's source model is
      not at hand.
    checked: Against scripted proposals and a target whose optimum is known.
