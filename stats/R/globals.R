# R CMD check would take these column names for undefined variables.
utils::globalVariables(c(
  ".env", "after", "b", "base", "base_elapsed_s", "base_launch_s", "base_max_rss_bytes", "base_queue_wait_s",
  "base_system_s", "base_user_s", "baseline", "baseline_mean", "baseline_total_s", "baseline_value",
  "baseline_values", "before", "benchmark", "better", "block", "block_s", "blocked", "blocks", "capped",
  "cell", "ci_low_pct", "confounders", "control", "counts", "d", "df", "drift_p", "elapsed_s", "estimate",
  "excess", "fact", "fixed", "gap", "gap_se", "headline", "helper_cpu_s", "helper_rss_bytes", "high", "id",
  "is_pooled", "key", "kind", "label", "launch_s", "level", "low", "main", "max_rss_bytes", "may_stall",
  "measured", "metric", "more", "name", "needed", "next_share", "note", "of_days", "one_launch", "only_in",
  "outcome", "own", "p_adjusted", "p_different", "p_noninferior", "pair", "paired", "parent", "part",
  "problem", "queue", "queue_wait_s", "rank_p", "ranks", "ratio", "role", "round", "round_s", "rounds",
  "run_id", "runtime", "runtime_mean", "runtime_total_s", "score", "se", "share", "size", "stalls", "start",
  "start_s", "study", "suspected_total", "system_s", "t_p", "test", "tested", "text", "threads_busy", "time",
  "to_total", "to_trimmed", "total_df", "total_estimate", "total_se", "totals", "unit", "user", "user_s",
  "value", "values", "variance", "verdict", "weight", "welch_df", "welch_t", "whole_run", "with_control",
  "within"
))
