"""Stage 5: have R write comparisons.csv and summary.csv."""
