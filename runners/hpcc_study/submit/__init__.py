"""Stage 3: hand the jobs to Slurm and wait for them."""
