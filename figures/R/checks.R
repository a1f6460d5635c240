# Figures that check the assumptions behind the intervals.

# Divides each launch's headline value by the mean of its cell and runtime, which leaves noise and drift.
# `order` ranks the launches by start time, or is the block number if no start time was recorded.
drift_rows <- function(view) {
  runs <- filter(view$study$runs, nzchar(run_id))
  rows <- filter(view$launches, headline, value > 0, nzchar(better)) |>
    mutate(started = runs$started[match(run_id, runs$run_id)])
  timed <- !all(is.na(rows$started))
  rows |>
    mutate(order = if (timed) min_rank(started) else block, timed = timed) |>
    filter(!is.na(order)) |>
    filter(n() > 1, .by = c(cell, runtime)) |>
    mutate(
      residual = if_else(better == "lower", 1, -1) * (log(value) - mean(log(value))), .by = c(cell, runtime)
    ) |>
    arrange(cell)
}

# Centres the values that the t-test assumes to be normal: each block's log ratio, or each launch's logarithm
# if the launches are unpaired.
normality_rows <- function(view) {
  paired <- labelled(filter(view$analysis$pairs, headline), view)
  loose <- filter(view$launches, headline, value > 0, is.na(block), !benchmark %in% paired$benchmark) |>
    mutate(d = log(value))
  columns <- c("cell", "benchmark", "benchmark_label", "runtime", "d")
  bind_rows(paired[columns], loose[columns]) |>
    filter(n() > 2, .by = c(cell, runtime)) |>
    mutate(residual = d - mean(d), .by = c(cell, runtime)) |>
    mutate(quantile = qnorm(ppoints(n()))[row_number(residual)], .by = c(benchmark, runtime)) |>
    arrange(cell)
}

residual_panels <- function(rows, styles, x) {
  rows$panel <- benchmark_factor(rows, \(label) clip_text(label, 34))
  ggplot(rows, aes(.data[[x]], residual, colour = runtime)) +
    geom_hline(yintercept = 0, colour = faint_ink, linewidth = 0.35) +
    geom_point(aes(shape = runtime), size = if (nrow(rows) > 1500) 0.6 else 1.2, alpha = 0.65, stroke = 0.4) +
    facet_wrap(~panel, ncol = 3, scales = "free") +
    runtime_scales(filter(styles, runtime %in% rows$runtime)) +
    overhead_scale(scale_y_continuous) +
    theme_study()
}

plot_drift <- function(rows, styles) {
  residual_panels(rows, styles, "order") +
    scale_x_continuous(breaks = \(limits) unique(round(pretty(limits, 3))), labels = plain_numbers) +
    labs(
      x = if (rows$timed[1]) "Launch, in the order of starting" else "Block",
      y = "Time against its own mean\n(lower is faster)"
    )
}

plot_normality <- function(rows, styles) {
  residual_panels(rows, styles, "quantile") +
    labs(x = "Quantile of the normal distribution", y = "Distance from the\ncell's mean")
}
