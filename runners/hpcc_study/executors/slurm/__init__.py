"""The executor for Slurm."""
