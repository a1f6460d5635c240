# Computes the ratio of total run times, which benchmark suites often report. Long cells weigh most.

# A benchmark that measures launch cost does no work, so its run time is left out.
total_times <- function(estimates) {
  idle <- filter(estimates, headline, metric %in% c("launch_s", start_metrics))$benchmark
  estimates |>
    filter(metric == "elapsed_s", !is.na(estimate), !benchmark %in% idle) |>
    summarise(
      cells = n(), baseline_total_s = sum(baseline_mean), runtime_total_s = sum(runtime_mean), .by = runtime
    ) |>
    mutate(ratio = runtime_total_s / baseline_total_s, overhead_pct = 100 * (ratio - 1))
}
