xsum_gemini:
  _target_: detectbench.benchmark.data.published.Published
  repository: Shixuan-Ma/TOCSIN
  commit: 1aa07adb302056784aff5d0c98d2bf6d27b56c21
  folder: exp_API-based_model/data
  file: xsum_gemini.raw_data.json
  sha256: 1bffd50e04b20f32081990fbfee4d54d00e29e624667eb999f4ae863c415663e
  about:
    fixed: true
    summary: 131 news articles, and twins by Gemini. They are not those of the CoPA paper's Table 3.
    paper: Human texts from XSum (Narayan et al., 2018); the file is from Ma and Wang, 2024.
