"""Measure what a container runtime costs on a Slurm cluster."""

__version__ = "1.2.0"
