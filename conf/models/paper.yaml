# The papers' models. The paraphraser is sharded over all GPUs, and three roles need an OpenAI key.
preset: paper
scorer: openai-community/gpt2-xl@15ea56dee5df4983c59b2538573817e1667135e2
ranker: EleutherAI/gpt-neo-2.7B@e24fa291132763e59f4a5422741b424fb5d59056
base: tiiuae/falcon-7b@ec89142b67d748a1865ea4451372db8313ada0d8
instruct: tiiuae/falcon-7b-instruct@8782b5c5d8c9290412416618f36a133653e85285
mask_filler: google-t5/t5-3b@bed96aab9ee46012a5046386105ee5fd0ac572f0
paraphraser: Qwen/Qwen2.5-72B-Instruct@495f39366efef23836d0cfae4fbe635880d2be31
surrogate: Qwen/Qwen2.5-3B@3aab1f1954e9cc14eb9509a215f9e5ca08227a9b
continuer: openai:gpt-6-luna # It stands in for gpt-3.5-turbo, which is retired.
rewriter: openai:gpt-6-luna # It stands in for gpt-3.5-turbo too.
classifier: openai-community/roberta-large-openai-detector@38f3e0ccf205e9c4e0b38ae9d75ec948141bf832
judge: openai:gpt-6-sol # It stands in for gpt-4, which is retired.
half_on_gpu: ["${..base}", "${..instruct}"] # Binoculars' authors score in bfloat16.

copa_tries: 10
kernel: {sentence_tokens: 100, steps: 1500, batch: 200}
fine_tuning: {epochs: 10, learning_rate: 1.0e-5, batch: 8, tokens: 512, top_layers: null}
