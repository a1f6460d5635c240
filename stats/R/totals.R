# The ratio of total run times, as suites of benchmarks are often reported. Long cells weigh most.

# A benchmark of the launch's cost does no work, so it has no run time to add.
total_times <- function(estimates) {
  idle <- filter(estimates, headline, metric == "launch_s")$benchmark
  estimates |>
    filter(metric == "elapsed_s", !is.na(estimate), !benchmark %in% idle) |>
    summarise(
      cells = n(), baseline_total_s = sum(baseline_mean), runtime_total_s = sum(runtime_mean), .by = runtime
    ) |>
    mutate(ratio = runtime_total_s / baseline_total_s, overhead_pct = 100 * (ratio - 1))
}
