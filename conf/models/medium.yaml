# For a laptop with 16 GB of memory. The paraphraser and the pair of Binoculars have 1.7B parameters.
defaults: [small, _self_]
preset: medium
base: HuggingFaceTB/SmolLM2-1.7B@effd688a12921b4cc83e3312b6feb579f70f9c71
instruct: HuggingFaceTB/SmolLM2-1.7B-Instruct@31b70e2e869a7173562077fd711b654946d38674
paraphraser: ${.instruct}

copa_tries: 10
