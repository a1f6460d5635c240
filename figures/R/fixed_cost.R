# Shows the distribution of what a runtime adds to each launch, in a study whose runtimes have fixtures.

fixed_costs <- function(view) {
  costs <- filter(view$launches, metric == "launch_s", !is.na(block), any(is_step(view$described$metric)))
  base <- filter(costs, runtime == view$settings$baseline) |> select(cell, block, plain = value)
  filter(costs, runtime != view$settings$baseline) |>
    inner_join(distinct(base, cell, block, .keep_all = TRUE), by = c("cell", "block")) |>
    mutate(value = value - plain, metric_label = "Added launch cost") |>
    arrange(match(runtime, view$study$runtimes))
}

fixed_cost_key <- "a launch's cost less that of the baseline in its block, over all cells"

fixed_cost_figure <- function(view) {
  rows <- fixed_costs(view)
  if (nrow(rows) == 0) {
    return(NULL)
  }
  styles <- filter(view$styles, runtime %in% rows$runtime)
  rows <- arrange(rows, value) |> mutate(share = row_number() / n(), .by = runtime)
  plot <- ggplot(rows, aes(value, share, colour = runtime)) +
    geom_vline(xintercept = 0, colour = faint_ink, linewidth = 0.35) +
    list(if (anyDuplicated(rows$runtime)) geom_step(linewidth = 0.4)) +
    geom_point(aes(shape = runtime), size = if (nrow(rows) > 300) 0.6 else 1.4, stroke = 0.4) +
    runtime_scales(styles) +
    scale_y_continuous(limits = c(0, 1), labels = \(share) paste0(100 * share, "%")) +
    labs(x = "Added to a launch (s, lower is better)", y = "Launches that added at most this") +
    theme_study()
  title <- "The distribution of the fixed cost"
  figure(
    "fixed-cost", "launch", plot, 3 + legend_height(styles), paste0(title, ": ", fixed_cost_key, "."),
    paste0(title, ". ", describe_values(rows))
  )
}

fixed_cost_table <- function(view) {
  costs <- fixed_costs(view)
  if (nrow(costs) == 0) {
    return(NULL)
  }
  at <- \(value, share) stats::quantile(value, share, names = FALSE)
  rows <- summarise(
    costs,
    launches = n(), mean_s = mean(value), p5_s = at(value, 0.05), median_s = median(value),
    p95_s = at(value, 0.95), most_s = max(value), .by = runtime
  )
  study_table(
    "fixed-cost", "launch", paste0("The fixed cost in seconds: ", fixed_cost_key, "."),
    tibble(
      Runtime = rows$runtime, Launches = show_count(rows$launches), Mean = show_number(rows$mean_s),
      `5%` = show_number(rows$p5_s), Median = show_number(rows$median_s), `95%` = show_number(rows$p95_s),
      Most = show_number(rows$most_s)
    ),
    rows
  )
}
