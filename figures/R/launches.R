# Plots single launches as points, with a line through each runtime's means. `rows` are launches from
# study_view(), with a factor `panel` that separates cells which differ in more than the x axis.

with_unit <- function(name, unit) paste0(name, if_else(nzchar(unit), paste0(" (", unit, ")"), ""))

metric_title <- function(rows) {
  paste0(fold_text(with_unit(rows$metric_label, rows$shown_unit), 24, 3), "\n", show_direction(rows$better))
}

# Calls `describe` once for each distinct combination of `columns`, which is faster than once for each launch.
label_by <- function(rows, columns, describe) {
  kinds <- distinct(rows, across(all_of(columns)), .keep_all = TRUE)
  kinds$.label <- describe(kinds)
  text <- left_join(rows[columns], kinds[c(columns, ".label")], by = columns)$.label
  factor(text, unique(kinds$.label))
}

overcommitted_bands <- function(rows, axis) {
  marked <- distinct(filter(rows, overcommitted), across(any_of(c("panel", "metric_row"))), x)
  if (nrow(marked) == 0) {
    return(NULL)
  }
  key <- "overcommitted: ranks shared cores"
  marked <- mutate(marked, from = axis$at(x) - axis$gap * 0.499, to = axis$at(x) + axis$gap * 0.499)
  list(
    geom_rect(
      aes(xmin = from, xmax = to, fill = key), marked,
      ymin = -Inf, ymax = Inf, inherit.aes = FALSE, alpha = 0.22
    ),
    scale_fill_manual(values = "#d9c58b", guide = guide_legend(order = 2))
  )
}

launch_layers <- function(rows, styles, axis, log = FALSE) {
  styles <- filter(styles, runtime %in% rows$runtime)
  if (!"line" %in% names(rows)) rows$line <- ""
  dashed <- n_distinct(rows$line) > 1
  rows$place <- dodged(axis, rows$x, rows$runtime, styles)
  if (dashed) {
    side <- if_else(rows$line == max(rows$line), 1, -1)
    rows$place <- (rows$place + axis$at(rows$x)) / 2 + 0.18 * side * axis$gap
  }
  series <- intersect(c("panel", "metric_row", "runtime", "line"), names(rows))
  means <- summarise(rows, value = mean(value), .by = all_of(c(series, "x", "place")))
  # The points are offset sideways but the lines are not, because on a slope equal runtimes would look
  # different.
  joined <- mutate(filter(means, n() > 1, .by = all_of(series)), place = axis$at(x))
  dash <- axis$gap * min(0.045, 0.3 / nrow(styles))
  crowded <- axis$count * nrow(styles) > 48
  line <- aes(group = paste(runtime, line))
  if (dashed) line <- aes(group = paste(runtime, line), linetype = line)
  ggplot(rows, aes(place, value, colour = runtime)) +
    list(
      overcommitted_bands(rows, axis),
      geom_point(aes(shape = runtime), size = if (crowded) 0.7 else 1.4, alpha = 0.7, stroke = 0.4),
      if (nrow(joined) > 0) geom_line(line, data = joined, linewidth = 0.4, alpha = 0.8),
      if (!crowded) {
        geom_segment(aes(x = place - dash, xend = place + dash, yend = value), means, show.legend = FALSE)
      },
      runtime_scales(styles), axis$scale, value_scale(rows, log), theme_study()
    )
}

# Plots against `rows$x`, with a row of panels for each metric and a column for each `panel`.
plot_metrics <- function(rows, styles, x_title, label = show_count, log = FALSE, bounds = NULL) {
  rows$metric_row <- label_by(rows, c("metric", "metric_label"), metric_title)
  rows$scale_group <- rows$metric_row
  ticks <- (if (log) 12 else 32) / n_distinct(rows$panel)
  axis <- count_axis(rows$x, ticks, label, log)
  launch_layers(rows, styles, axis, log) +
    bound_layers(bound_lines(rows, bounds), styles, axis) +
    facet_grid(metric_row ~ panel, scales = "free_y", switch = "y") +
    labs(x = x_title, y = NULL)
}

# Plots against `rows$x`, with a separate scale in each panel. The panel's title names the metric and unit.
plot_panels <- function(rows, styles, x_title, columns = 3) {
  rows$scale_group <- rows$panel
  launch_layers(rows, styles, count_axis(rows$x, 24 / columns)) +
    facet_wrap(~panel, ncol = columns, scales = "free_y") +
    labs(x = x_title, y = NULL)
}

# Run time against the headline metric: `rows` has `elapsed` beside `value`.
plot_time_against_metric <- function(rows, styles, columns = 3) {
  ggplot(rows, aes(value, elapsed, colour = runtime, shape = runtime)) +
    geom_point(size = if (nrow(rows) > 1500) 0.7 else 1.3, alpha = 0.6, stroke = 0.4) +
    facet_wrap(~panel, ncol = columns, scales = "free", strip.position = "bottom") +
    runtime_scales(filter(styles, runtime %in% rows$runtime)) +
    scale_x_continuous(labels = plain_numbers, n.breaks = 4) +
    scale_y_continuous(labels = plain_numbers, n.breaks = 4) +
    labs(x = NULL, y = "Run time (s, lower is better)") +
    theme_study()
}

# Plots launch cost. Different cells can have the same number of ranks, so no line joins the points.
plot_launch_cost <- function(rows, styles) {
  styles <- filter(styles, runtime %in% rows$runtime)
  axis <- count_axis(rows$ranks, 20)
  rows <- mutate(rows, place = dodged(axis, ranks, runtime, styles), scale_group = 1)
  ggplot(rows, aes(place, value, colour = runtime, shape = runtime)) +
    geom_point(size = if (nrow(rows) > 1500) 0.7 else 1.4, alpha = 0.55, stroke = 0.4) +
    list(runtime_scales(styles), axis$scale, value_scale(rows)) +
    labs(x = "Ranks", y = metric_title(rows[1, ])) +
    theme_study()
}
