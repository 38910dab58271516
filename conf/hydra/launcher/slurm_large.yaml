# For models=paper, whose paraphraser takes 145 GB. This is enough with cards of 48 GB or more.
defaults: [slurm]
gpus_per_node: 4
cpus_per_task: 8
mem_gb: 192
