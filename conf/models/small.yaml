# For any laptop.
preset: small
scorer: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
ranker: ${.scorer}
base: HuggingFaceTB/SmolLM2-135M@93efa2f097d58c2a74874c7e644dbc9b0cee75a2
instruct: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
mask_filler: google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4
paraphraser: HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951
surrogate: HuggingFaceTB/SmolLM2-360M@f8027fd0eaeea54caa13c31d31b9fdc459c38b49
continuer: ${.base}
rewriter: ${.instruct}
classifier: openai-community/roberta-base-openai-detector@6cba99c003b711c7fe94f8a3aa2be35a792cb6fa
judge: null
half_on_gpu: []

# Effort, sized for a CPU.
copa_tries: 5
kernel: {sentence_tokens: 48, steps: 20, batch: 32}
fine_tuning: {epochs: 2, learning_rate: 1.0e-4, batch: 16, tokens: 64, top_layers: 3}
