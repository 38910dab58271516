longqa:
  _target_: detectbench.benchmark.data.published.Published
  repository: ffhibnese/CoPA_Contrastive_Paraphrase_Attacks
  commit: b073dfd7ce84cefd961d4e31dd2d1ab4389132cc
  folder: data/results
  file: longqa_qwen2.5-72b_gpt-3.5-turbo_lambda_0.5_alpha_1e-05_temperature_1.0_max_tries_10_paraphrase.raw_data.json
  sha256: 3bd15f212fa73a9fb607992aec13c5e9340298c3a41ca10cdbbaf46cb95d0c77
  about:
    fixed: true
    summary: 150 long answers, twins by gpt-3.5-turbo, and the published CoPA rewrites.
    paper: Human texts from ELI5 (Fan et al., 2019); the file is from Fang et al., 2025.
