# R CMD check would take these column names for undefined variables.
utils::globalVariables(c(
  ".env",
  "also", "baseline", "baseline_value", "benchmark", "benchmark_label", "better", "block", "bound", "cell",
  "cell_text", "cells", "ci_high_pct", "ci_low_pct", "column", "confounders", "control", "cpu", "d", "Detail",
  "difference", "elapsed", "elapsed_s", "estimate", "extends", "Fact", "from", "governor", "group", "grows",
  "high", "isolates", "kernel", "kind", "label", "least", "level", "line", "low", "metric", "metric_label",
  "metric_order", "name", "nodes", "note", "of", "opening", "outcome", "overcommitted", "overhead_pct", "p",
  "p_adjusted", "p_worse", "p_worse_welch", "paired", "panel", "parent", "part", "per_rank", "place",
  "placed", "planned", "pooled", "ppn", "ranks", "rate", "residual", "rest", "run_id", "Runtime", "runtime",
  "runtime_mean", "runtime_order", "sentence", "shown", "shown_unit", "size", "size_text", "size_unit",
  "stalls", "started", "status", "text", "threading", "threading_text", "threads", "threads_text", "timed",
  "to", "traced", "untested", "value", "verdict", "warnings", "weight", "why", "width", "x", "y"
))
