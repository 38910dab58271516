polish:
  _target_: detectbench.attacks.polish.Polish
  model: ${models.paraphraser}
  degree: extremely minor # Or minor, slight major or major.
  max_growth: 2.0
  sampling: {max_new_tokens: 1024, temperature: 0.6, top_k: 0, top_p: 0.9, repetition_penalty: 1.0}
  system: >
    You are a helpful chatbot who always responds with helpful information. You are asked to provide
    a polished version of an original text. Only generate the polished text.
  prompt: >-
    Polish the given original text below with {degree} polishing. The difference between original
    and polished text must be {degree}. The semantic meaning of polished text must be the same as
    original text. Just output the polished text, nothing else. The given original text:
  about:
    summary: A model polishes the human texts, and the report gives the share that is then flagged.
    paper: Saha and Feizi, ACL Findings 2025
    departures: >-
      The preset's paraphraser writes, with the sampling that the authors give Llama. A polish that
      the gate rejects counts as its original.
    checked: The authors' prompt, and the share flagged against a count by hand.
