# The ratio of total run times, as suites of benchmarks are often reported. Long cells weigh most.

total_times <- function(estimates) {
  estimates |>
    filter(metric == "elapsed_s", !is.na(estimate)) |>
    summarise(
      cells = n(), baseline_total_s = sum(baseline_mean), runtime_total_s = sum(runtime_mean), .by = runtime
    ) |>
    mutate(ratio = runtime_total_s / baseline_total_s, overhead_pct = 100 * (ratio - 1))
}
