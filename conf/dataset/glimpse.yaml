glimpse:
  _target_: detectbench.benchmark.data.corpora.glimpse.Glimpse
  language: english # Or chinese, or indonesian.
  about:
    fixed: true
    summary: >-
      150 news articles with twins by Claude 3 and Gemini 1.5, or Chinese or Indonesian pairs.
    paper: Bao et al., ICLR 2025. MIT.
