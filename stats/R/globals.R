# R CMD check would take these column names for undefined variables.
utils::globalVariables(c(
  "b", "base", "baseline_mean", "baseline_total_s", "baseline_value", "baseline_values", "benchmark",
  "better", "block", "block_s", "blocks", "capped", "confounders", "df", "drift_p", "estimate", "excess",
  "fact", "fixed", "gap_se", "headline", "id", "key", "label", "metric", "more", "needed", "next_share",
  "p_adjusted", "p_different", "p_noninferior", "paired", "problem", "rank_p", "ranks", "ratio", "round",
  "round_s", "rounds", "run_id", "runtime", "runtime_mean", "runtime_total_s", "se", "share", "size",
  "stalls", "start_s", "suspected_total", "t_p", "text", "time", "to_total", "to_trimmed", "total_df",
  "total_estimate", "total_se", "unit", "value", "values", "variance", "verdict", "weight", "welch_df",
  "welch_t", "whole_run", "within"
))
