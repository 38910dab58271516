back_translation:
  _target_: detectbench.attacks.back_translation.BackTranslation
  model: ${models.paraphraser}
  pivot: French
  language: English # That of the texts.
  prompt: Translate this sentence into {language}. Reply with the translation alone.
  max_growth: 3.0
  sampling: {max_new_tokens: 512, temperature: 0, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
  about:
    summary: A chat model translates each sentence into another language and back.
    paper: As in DetectRL (Wu et al., 2024, arXiv:2410.23746)
    departures: >-
      The preset's paraphraser translates greedily through French, where DetectRL has Google
      Translate and Chinese; back_translation_published replays those. The prompt is ours. A
      sentence of under five words stays, as does one whose translation is empty or never ends.
    checked: Against a scripted translator. The small preset's model is too weak to translate.
