# For models=small.
defaults: [slurm]
gpus_per_node: null
mem_gb: 16
