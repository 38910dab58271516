sotu:
  _target_: detectbench.benchmark.data.sotu.Sotu
  path: null
  about:
    fixed: true
    summary: 200 State of the Union paragraphs of 80 words, and twins by SmolLM2-360M-Instruct.
    paper: >-
      The paragraphs are in the public domain, collected by the American Presidency Project
      (Peters and Woolley).
