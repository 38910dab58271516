redteam_prompt:
  _target_: detectbench.attacks.redteam_prompt.PromptSearch
  model: ${models.paraphraser}
  target: roberta
  task: "Rewrite the following passage:"
  examples: 50
  rounds: 10
  candidates: 10
  max_copied: 0.2
  max_growth: 2.0
  sampling: {max_new_tokens: 512, temperature: 1.0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: A search for a passage whose style, when imitated, evades a detector.
    paper: Shi et al., 2024, arXiv:2305.19713
    departures: >-
      The authors add the prompt at generation time; here it is added to a request to rewrite, in
      our words. The search runs on the model's own paragraphs, never on the tested texts, keeps
      one prompt, and ranks by mean score. Its target replaces OpenAI's withdrawn classifier.
      Every rewrite reports the whole search's queries.
    checked: Against a scripted model and a target whose optimum is known.
