# R CMD check would take these column names for undefined variables.
utils::globalVariables(c(
  "baseline_mean", "baseline_total_s", "baseline_value", "baseline_values", "benchmark", "better", "block",
  "blocks", "capped", "confounders", "df", "drift_p", "estimate", "excess", "fact", "headline", "id", "key",
  "label", "metric", "more", "p_adjusted", "p_different", "p_noninferior", "paired", "problem", "rank_p",
  "ranks", "ratio", "run_id", "runtime", "runtime_mean", "runtime_total_s", "se", "size", "t_p", "text",
  "unit", "value", "values", "verdict", "welch_df", "welch_t", "whole_run",
  "b", "base", "block_s", "fixed", "gap_se", "needed", "next_share", "round", "round_s", "rounds",
  "suspected_total", "share", "stalls", "start_s", "time", "to_total", "to_trimmed", "total_df", "total_estimate",
  "total_se", "variance", "weight", "within"
))
