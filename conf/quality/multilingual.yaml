# The same gate with models that know more languages. Its limits were chosen on English.
defaults: [embedding, _self_]
languages: [ar, bg, de, el, en, es, fr, hi, ru, th, tr, ur, vi, zh]
similarity:
  model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42
  window: 128
meaning:
  reader:
    embedder: ${quality.similarity.model}
    entailment: MoritzLaurer/mDeBERTa-v3-base-mnli-xnli@8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c
