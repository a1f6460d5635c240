"""Stage 4: validate every launch; write runs.csv and measurements.csv."""
