# R CMD check would take these column names for undefined variables.
utils::globalVariables(c(
  ".env", "also", "baseline", "baseline_value", "benchmark", "benchmark_label", "better", "block", "bound",
  "cell", "cell_text", "cells", "change_pct", "ci_high_pct", "ci_low_pct", "column", "confounders", "control",
  "cpu", "d", "Detail", "difference", "differences", "elapsed", "elapsed_s", "estimate", "extends", "Fact",
  "folder", "from", "governor", "group", "grows", "high", "is_lost", "isolates", "kernel", "kind", "label",
  "least", "level", "level_pct", "line", "low", "metric", "metric_label", "metric_order", "name", "nodes",
  "note", "number", "of", "opening", "outcome", "overcommitted", "overhead_pct", "p", "p_adjusted", "p_worse",
  "p_worse_welch", "paired", "panel", "parent", "part", "per_rank", "period", "place", "placed", "planned",
  "pooled", "ppn", "ranks", "rate", "residual", "rest", "role", "run_id", "Runtime", "runtime",
  "runtime_mean", "runtime_order", "sentence", "shown", "shown_unit", "size", "size_text", "size_unit",
  "stalls", "started", "status", "study", "text", "threading", "threading_text", "threads", "threads_text",
  "time", "timed", "to", "traced", "untested", "value", "verdict", "warnings", "weight", "why", "width", "x",
  "y"
))
