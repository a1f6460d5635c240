"""What the stages know of a benchmark: its program, inputs, parser and metrics."""
