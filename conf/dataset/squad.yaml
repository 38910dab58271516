squad:
  _target_: detectbench.benchmark.data.published.Published
  repository: ffhibnese/CoPA_Contrastive_Paraphrase_Attacks
  commit: b073dfd7ce84cefd961d4e31dd2d1ab4389132cc
  folder: data/results
  file: squad_qwen2.5-72b_gpt-3.5-turbo_lambda_0.5_alpha_1e-05_temperature_1.0_max_tries_10_paraphrase.raw_data.json
  sha256: 686f88528c199fed7feb917ae2044bcd01ef5196755ff4c746e503afb91ff63a
  about:
    fixed: true
    summary: 150 Wikipedia paragraphs, twins by gpt-3.5-turbo, and the published CoPA rewrites.
    paper: Human texts from SQuAD (Rajpurkar et al., 2016); the file is from Fang et al., 2025.
