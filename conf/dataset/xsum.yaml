xsum:
  _target_: detectbench.benchmark.data.published.Published
  repository: ffhibnese/CoPA_Contrastive_Paraphrase_Attacks
  commit: b073dfd7ce84cefd961d4e31dd2d1ab4389132cc
  folder: data/results
  file: xsum_qwen2.5-72b_gpt-3.5-turbo_lambda_0.5_alpha_1e-05_temperature_1.0_max_tries_10_paraphrase.raw_data.json
  sha256: e9ef9944072e1fe66e4e9071600b1d2561c76914aa1691f0487f9e1ea9775cf4
  about:
    fixed: true
    summary: 150 news articles, twins by gpt-3.5-turbo, and the published CoPA rewrites.
    paper: Human texts from XSum (Narayan et al., 2018); the file is from Fang et al., 2025.
