xsum_gpt4:
  _target_: detectbench.benchmark.data.published.Published
  repository: baoguangsheng/fast-detect-gpt
  commit: 971b05202bac2bb504d60c0ac0812fea7a8f7c82
  folder: exp_gpt3to4/data
  file: xsum_gpt-4.raw_data.json
  sha256: b4275bb70331550699bc1867b2c3e244cee4a165cdb24f5eb7e9cef54f05be06
  about:
    fixed: true
    summary: 150 news articles, and twins by GPT-4.
    paper: Human texts from XSum (Narayan et al., 2018); the file is from Bao et al., 2024.
