adversarial_paraphrase:
  _target_: detectbench.attacks.adversarial_paraphrase.AdversarialParaphrase
  model: ${models.paraphraser}
  target: roberta
  max_growth: 2.0
  sampling: {max_new_tokens: 1024, temperature: 0.6, top_k: 50, top_p: 0.99, repetition_penalty: 1.0}
  system: >-
    You are a rephraser. Given any input text, you are supposed to rephrase the text without
    changing its meaning and content, while maintaining the text quality. Also, it is important
    for you to output a rephrased text that has a different style from the input text. You can
    not just make a few changes to the input text. The input text is given below. Print your
    rephrased output text between tags <TAG> and </TAG>.
  about:
    summary: A paraphrase in which a detector picks every token.
    paper: Cheng et al., 2025, arXiv:2506.07001
    departures: >-
      The preset's paraphraser writes, not Llama-3-8B, and the guide is roberta, not MAGE. Top-k
      comes before top-p.
    checked: The same tokens as a plain twin.
