# R CMD check would take these column names for undefined variables.
utils::globalVariables(c(
  "blocks", "extra_high_s", "extra_s", "job_s", "launches", "mean_s", "start",
  ".env", "also", "baseline", "baseline_value", "benchmark", "benchmark_label", "better", "block", "bound",
  "bound_pct", "cause", "code", "warning", "direction", "ending", "state", "test",
  "cell", "cell_text", "cells", "cells_above", "cells_suspect", "change_pct",
  "ci_high_pct", "ci_low_pct", "column", "command", "confounders", "control", "counts", "cpu", "d", "Detail",
  "difference", "differences", "doubt", "elapsed", "elapsed_s", "estimate", "extends", "Fact",
  "first_round_ci_low_pct", "first_round_pct", "first_round_verdict", "folder", "from", "governor", "group",
  "grows", "high", "image_sha256", "is_lost", "is_typical_bound", "isolates", "judged_by", "kernel", "kind",
  "label", "least", "level", "level_pct", "line", "low", "method", "metric", "metric_label",
  "metric_order", "most", "name", "new_overhead_pct", "nodes", "note", "number", "of", "old_overhead_pct",
  "opening", "other_work", "outcome", "overcommitted", "overhead_pct", "own_change_pct", "p", "p_adjusted",
  "p_worse", "p_worse_welch", "paired", "panel", "parent", "part", "per_rank", "period", "place", "placed",
  "planned", "pooled", "ppn", "ranks", "rate", "reason", "residual", "rest", "role", "rounds_seen", "run_id",
  "Runtime", "runtime", "runtime_mean", "runtime_order", "sentence", "shown", "shown_unit", "size",
  "size_text", "size_unit", "stalls", "started", "status", "study", "sustained", "text", "threading",
  "threading_text", "threads", "threads_text", "time", "timed", "to", "total_pct", "traced", "typical_pct",
  "baseline_mean", "id", "runtime_estimate",
  "extra", "fix", "is_slower", "mark", "share", "share_high", "standing", "where",
  "bytes", "cipher", "cost", "error", "modelled", "pairs", "plain", "plain_rate",
  "untested", "value", "verdict", "warning_codes", "warnings", "weight", "why", "width", "worst_pct", "x", "y"
))
