# Figures of overheads and their intervals. All numbers come from analyse().

with_log_ratios <- function(rows) {
  mutate(rows, estimate = log_ratio(overhead_pct), low = log_ratio(ci_low_pct), high = log_ratio(ci_high_pct))
}

verdict_text <- function(rows) paste0(rows$verdict, if_else(nzchar(rows$confounders), "*", ""))

margin_key <- function(rows, margin) {
  join_words(
    paste0("Bars: 95% intervals. Band: the ", show_fraction(margin), " margin."),
    if (any(nzchar(rows$confounders))) "* Confounded." else "",
    sep = " "
  )
}

forest_height <- function(rows) 0.85 + 0.185 * (nrow(rows) + 1.2 * n_distinct(rows$group))

# Plots pooled results, with a line for each row, named by `label`, and a heading for each `group`.
plot_forest <- function(rows, styles, margin, against) {
  axis <- pooled_axis(rows, margin)
  rows <- axis$place(rows) |>
    mutate(group = fct_inorder(group)) |>
    arrange(group) |>
    mutate(y = -row_number() - 1.2 * as.integer(group))
  headings <- summarise(rows, y = max(y) + 1.05, .by = group)
  result <- join_words(show_percent(rows$overhead_pct), verdict_text(rows), sep = " ")
  ggplot(rows, aes(estimate, y)) +
    margin_band(axis$margin) +
    geom_rect(
      aes(ymin = y - 0.5, ymax = y + 0.5), headings,
      xmin = -Inf, xmax = Inf, fill = "#eef0f3", inherit.aes = FALSE
    ) +
    geom_text(
      aes(x = -Inf, label = paste0(" ", group)), headings,
      hjust = 0, size = 2.9, fontface = "bold", colour = ink
    ) +
    geom_segment(aes(x = low, xend = high, yend = y, colour = runtime), linewidth = 0.7, na.rm = TRUE) +
    geom_point(aes(colour = runtime, shape = runtime), size = 2.1, stroke = 0.7, na.rm = TRUE) +
    runtime_scales(styles, legend = FALSE) +
    axis$scale(scale_x_continuous, room = 46, size = \(labels) nchar(labels) + 2) +
    scale_y_continuous(
      breaks = rows$y, labels = rows$label, expand = expansion(0),
      sec.axis = dup_axis(labels = result, name = NULL)
    ) +
    coord_cartesian(axis$limits, c(min(rows$y) - 0.7, max(headings$y) + 0.5)) +
    labs(x = overhead_title(against), y = NULL, caption = paste0(margin_key(rows, margin), axis$key)) +
    theme_study() +
    theme(panel.grid.major.y = element_blank(), axis.text.y = element_text(colour = ink))
}

verdict_shapes <- function() {
  scale_shape_manual(
    values = c(slower = 17, faster = 15, equivalent = 16, inconclusive = 1),
    guide = guide_legend(override.aes = list(size = 2.2))
  )
}

# Runtime names have no spaces, so a long one is wrapped after a hyphen, underscore or dot near its middle.
break_name <- function(names, width) {
  if_else(nchar(names) > width, str_replace(names, "^(.{4,14}[-_.]|.{14})(?=.{3})", "\\1\n"), names)
}

by_benchmark_and_runtime <- function(rows, styles) {
  marks <- if_else(styles$runtime %in% rows$runtime[nzchar(rows$confounders)], "*", "")
  with_log_ratios(rows) |>
    mutate(
      column = factor(runtime, styles$runtime, paste0(break_name(styles$label, 18), marks)),
      row = benchmark_factor(rows, \(label) fold_text(label, 14))
    )
}

# Plots a line for each cell and a column for each runtime.
plot_cells <- function(rows, styles, margin, against) {
  rows <- by_benchmark_and_runtime(rows, styles)
  cells <- distinct(rows, cell, .keep_all = TRUE)
  cells <- mutate(cells, size_text = if (n_distinct(size) > 1) size_text else "", .by = benchmark)
  short <- cells$placed & !is.na(cells$threads)
  text <- join_words(cells$size_text, paste(cells$nodes, cells$ppn, cells$threads, sep = " \u00d7 "))
  text <- if_else(short, paste0(if_else(cells$overcommitted, paste0(dagger, " "), ""), text), cells$cell_text)
  rows$line <- factor(rows$cell, rev(cells$cell))
  ggplot(rows, aes(estimate, line)) +
    geom_blank() +
    margin_band(margin) +
    geom_segment(aes(x = low, xend = high, yend = line, colour = runtime), linewidth = 0.55, na.rm = TRUE) +
    geom_point(aes(colour = runtime, shape = verdict), size = 1.8, stroke = 0.6) +
    facet_grid(row ~ column, scales = "free_y", space = "free_y") +
    list(runtime_scales(styles, legend = FALSE)[[1]], verdict_shapes()) +
    overhead_scale(scale_x_continuous, most = 4, guide = guide_axis(check.overlap = TRUE)) +
    scale_y_discrete(labels = set_names(text, cells$cell)) +
    coord_cartesian(xlim = overhead_limits(rows, margin)) +
    labs(
      x = overhead_title(against), y = if (any(short)) "Nodes \u00d7 ranks per node \u00d7 threads",
      caption = margin_key(rows, margin)
    ) +
    theme_study() +
    theme(strip.text.y = element_text(angle = 0, hjust = 0))
}

# Plots the cells against their ranks, for a study that has too many cells to name each one.
plot_cells_by_ranks <- function(rows, styles, margin, against) {
  rows <- by_benchmark_and_runtime(rows, styles)
  axis <- count_axis(rows$ranks, 18 / n_distinct(rows$runtime))
  rows$place <- axis$at(rows$ranks)
  ggplot(rows, aes(place, estimate, colour = runtime)) +
    margin_band(margin, "y") +
    geom_segment(aes(xend = place, y = low, yend = high), linewidth = 0.25, alpha = 0.45, na.rm = TRUE) +
    geom_point(aes(shape = verdict), size = 1, stroke = 0.35) +
    facet_grid(row ~ column, scales = "free_y") +
    list(runtime_scales(styles, legend = FALSE)[[1]], verdict_shapes(), axis$scale) +
    overhead_scale(scale_y_continuous, most = 4) +
    labs(x = "Ranks", y = fold_text(overhead_title(against), 32), caption = margin_key(rows, margin)) +
    theme_study()
}

# Overhead against message size: a row for each metric and a column for each `panel`.
plot_overhead_by_size <- function(rows, styles, margin, against) {
  styles <- filter(styles, runtime %in% rows$runtime)
  axis <- count_axis(rows$size, 12 / n_distinct(rows$panel), show_bytes, log = TRUE)
  rows <- with_log_ratios(rows) |>
    mutate(place = dodged(axis, size, runtime, styles), metric_row = fct_inorder(fold_text(metric_label, 22)))
  joined <- mutate(filter(rows, n() > 1, .by = c(panel, metric, runtime)), place = axis$at(size))
  ggplot(rows, aes(place, estimate, colour = runtime)) +
    margin_band(margin, "y") +
    geom_segment(aes(xend = place, y = low, yend = high), linewidth = 0.35, na.rm = TRUE) +
    list(if (nrow(joined) > 0) geom_line(data = joined, linewidth = 0.5)) +
    geom_point(aes(shape = runtime), size = 1.6) +
    facet_grid(metric_row ~ panel, switch = "y") +
    list(runtime_scales(styles), axis$scale, overhead_scale(scale_y_continuous)) +
    coord_cartesian(ylim = overhead_limits(rows, margin)) +
    labs(x = "Message size", y = fold_text(overhead_title(against), 32), caption = margin_key(rows, margin)) +
    theme_study()
}

# Which level of the memory hierarchy each benchmark stresses, and what each runtime costs there.
# `rows` are pooled results with a `level`.
plot_levels <- function(rows, styles, against) {
  rows <- rows |>
    mutate(
      level = fct_inorder(fold_text(level, 14, 3)),
      line = fct_rev(benchmark_factor(rows, \(label) clip_text(label, 20))),
      column = factor(runtime, styles$runtime, break_name(styles$label, 76 / n_distinct(runtime))),
      text = join_words(show_percent(overhead_pct), verdict_text(rows), sep = "\n")
    )
  ggplot(rows, aes("", line)) +
    geom_tile(aes(fill = verdict), colour = "white", linewidth = 1) +
    geom_text(aes(label = text), size = 2.8, lineheight = 0.95, colour = ink) +
    facet_grid(level ~ column, scales = "free_y", space = "free_y", switch = "y") +
    scale_fill_manual(values = verdict_fills, guide = "none") +
    scale_x_discrete(position = "top", breaks = NULL, expand = expansion(0)) +
    scale_y_discrete(expand = expansion(0)) +
    labs(
      x = overhead_title(against), y = NULL,
      caption = if (any(nzchar(rows$confounders))) "* Confounded."
    ) +
    theme_study() +
    theme(
      panel.grid.major = element_blank(), axis.text = element_text(colour = ink),
      panel.spacing = unit(5, "pt"), strip.text.y.left = element_text(angle = 0, hjust = 0, face = "bold")
    )
}
