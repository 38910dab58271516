dna:
  _target_: detectbench.benchmark.data.corpora.dna.Dna
  about:
    fixed: true
    summary: 3,200 human texts, and 2,400 by Claude 3.7 and Gemini 2.0 with Dipper's rewrites.
    paper: DNA-DetectLLM (Zhu et al., 2025). For academic research only.
