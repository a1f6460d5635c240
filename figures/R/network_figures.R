# Draws what a private network costs: its set-up against nodes, and the distribution of a step's time.

fewest_for_a_distribution <- 20

# Runtimes that share a network report the same set-up, which is drawn once.
setup_figure <- function(view) {
  rows <- filter(view$described, metric == setup_metric)
  if (n_distinct(rows$nodes) < 2) {
    return(NULL)
  }
  rows <- arrange(rows, match(runtime, view$styles$runtime)) |>
    distinct(nodes, value, .keep_all = TRUE) |>
    mutate(scale_group = 1)
  plot <- launch_layers(mutate(rows, x = nodes), view$styles, count_axis(rows$nodes)) +
    labs(x = "Nodes", y = metric_title(rows[1, ]))
  figure(
    "setup-by-nodes", "launch", plot, 2.8 + legend_height(view$styles),
    "The time to set a network up, against nodes. Each point is one job, and its slowest node counts.",
    paste("Network set-up against nodes.", describe_values(rows))
  )
}

# Shows the cell that has the most launches.
step_time_figure <- function(view) {
  rows <- filter(view$launches, metric == "launch_s", headline) |>
    filter(n() >= fewest_for_a_distribution, .by = c(cell, runtime))
  if (nrow(rows) == 0 || !setup_metric %in% view$described$metric) {
    return(NULL)
  }
  rows <- filter(rows, cell == count(rows, cell, sort = TRUE)$cell[1])
  styles <- filter(view$styles, runtime %in% rows$runtime)
  rows$label <- factor(rows$runtime, rev(styles$runtime), rev(styles$label))
  plot <- ggplot(rows, aes(value, label, colour = runtime)) +
    geom_violin(fill = NA, linewidth = 0.35, scale = "width") +
    geom_point(
      aes(shape = runtime),
      position = position_jitter(width = 0, height = 0.14, seed = 1), size = 1.1, alpha = 0.6, stroke = 0.4
    ) +
    stat_summary(fun = median, geom = "point", shape = 124, size = 6, colour = ink) +
    runtime_scales(styles, legend = FALSE) +
    scale_x_continuous(limits = \(found) range(0, found), labels = plain_numbers) +
    labs(x = with_unit("Time of a step", rows$shown_unit[1]), y = NULL) +
    theme_study()
  figure(
    "step-times", "launch", plot, 0.8 + 0.6 * nrow(styles),
    paste0("The time of a step: ", rows$cell_text[1], ". Each point is a launch, and the bar their median."),
    paste("The distribution of a step's time under each runtime.", describe_values(rows))
  )
}

network_figures <- function(view) c(setup_figure(view), step_time_figure(view))
