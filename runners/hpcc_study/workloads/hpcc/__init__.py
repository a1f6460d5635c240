"""The six HPC Challenge benchmarks."""
