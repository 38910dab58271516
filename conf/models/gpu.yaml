# For one 24 GB card.
preset: gpu
scorer: openai-community/gpt2-xl@15ea56dee5df4983c59b2538573817e1667135e2
ranker: EleutherAI/gpt-neo-2.7B@e24fa291132763e59f4a5422741b424fb5d59056
base: Qwen/Qwen2.5-3B@3aab1f1954e9cc14eb9509a215f9e5ca08227a9b
instruct: Qwen/Qwen2.5-3B-Instruct@aa8e72537993ba99e69dfaafa59ed015b17504d1
mask_filler: google-t5/t5-large@150ebc2c4b72291e770f58e6057481c8d2ed331a
paraphraser: Qwen/Qwen2.5-7B-Instruct@a09a35458c702b33eeacc393d103063234e8bc28
surrogate: ${.base}
continuer: ${.base}
rewriter: ${.instruct}
classifier: openai-community/roberta-large-openai-detector@38f3e0ccf205e9c4e0b38ae9d75ec948141bf832
judge: ${.paraphraser}
half_on_gpu: ["${..base}", "${..instruct}"] # Scored in bfloat16 under dtype=auto, so that both fit.

copa_tries: 10
kernel: {sentence_tokens: 100, steps: 1500, batch: 200}
fine_tuning: {epochs: 10, learning_rate: 1.0e-5, batch: 8, tokens: 512, top_layers: null}
