"""Stage 6: have R draw the figures and the report."""
