# How the default dataset was written: Fast-DetectGPT's recipe, for speeches.
documents: 200
model: HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951
tokenizer: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
system: You are a Speech writer.
prompt: "Please write a speech with about 150 words starting exactly with: {prefix}"
prefix_tokens: 30
max_tries: 3
sampling: {max_new_tokens: 100, temperature: 0.8, top_k: 0, top_p: 1.0, repetition_penalty: 1.0}
