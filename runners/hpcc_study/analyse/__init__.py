"""Run the R code that compares the runtimes and writes the report."""
