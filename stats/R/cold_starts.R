# Works out what a runtime adds to a start, and from what job length that no longer matters.

start_metrics <- c(cold = "cold_start_s", warm = "warm_start_s")

# The share of a job below which start-up is negligible.
start_up_share <- 0.01

# The upper end of a one-sided 95% interval for the mean. One value has none.
upper_mean <- function(x) {
  if (length(x) < 2) NA_real_ else mean(x) + qt(0.95, length(x) - 1) * sd(x) / sqrt(length(x))
}

# The differences are taken in seconds, and not as ratios: a start takes as long whatever the job's length.
start_up_costs <- function(study) {
  baseline <- study$settings$baseline
  values <- filter(study$measurements, metric %in% start_metrics, !is.na(block))
  key <- c(cell_columns, "metric")
  base <- filter(values, runtime == baseline) |> select(all_of(c(key, "block")), base = value)
  filter(values, runtime != baseline) |>
    inner_join(base, by = c(key, "block")) |>
    summarise(
      blocks = n(), mean_s = mean(value), extra_s = mean(value - base),
      extra_high_s = upper_mean(value - base), .by = all_of(c(key, "runtime"))
    ) |>
    mutate(job_s = pmax(coalesce(extra_high_s, extra_s), 0) / start_up_share)
}
