# One GPU to a job, which suits models=gpu. Set hydra.launcher.partition= and .account= if need be.
defaults: [submitit_slurm]
gpus_per_node: 1
cpus_per_task: 4
mem_gb: 48
timeout_min: 240
max_num_timeout: 20 # A job that runs out of time is queued again, and resumes from the cache.
stderr_to_stdout: true
