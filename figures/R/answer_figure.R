# Draws the one figure of the brief and of the report's first screen.

most_answer_runtimes <- 10
most_answer_benchmarks <- 8

# Wraps at spaces, and shortens any word that is still too wide.
column_labels <- function(labels, width) {
  map_chr(str_split(fold_text(labels, width), "\n"), \(lines) paste(clip_text(lines, width), collapse = "\n"))
}

# `height` is that of the whole figure, in inches.
plot_answer <- function(rows, view, height) {
  margin <- view$settings$margin
  axis <- pooled_axis(rows, margin)
  styles <- view$styles[match(unique(rows$runtime), view$styles$runtime), ]
  styles$label <- make.unique(clip_text(styles$label, 22), sep = " #")
  rows <- arrange(rows, match(benchmark, view$benchmarks$benchmark))
  column <- benchmark_factor(rows, \(labels) column_labels(labels, 84 %/% max(4, length(labels))))
  count <- nlevels(column)
  offset <- (match(rows$runtime, styles$runtime) - (nrow(styles) + 1) / 2) * min(0.16, 0.8 / nrow(styles))
  rows <- mutate(axis$place(rows), place = !!(as.integer(column) + offset))
  clipped <- any(rows$low < axis$limits[1] | rows$high > axis$limits[2], na.rm = TRUE)
  unmarked <- mutate(rows, confounders = "")
  key <- paste0(margin_key(unmarked, margin), axis$key, if (clipped) " Long bars are cut.")
  ggplot(rows, aes(place, estimate, colour = runtime)) +
    margin_band(axis$margin, "y") +
    geom_segment(aes(xend = place, y = low, yend = high), linewidth = 0.7, na.rm = TRUE) +
    geom_point(aes(shape = runtime), size = 2.1, stroke = 0.7, na.rm = TRUE) +
    runtime_scales(styles) +
    axis$scale(
      scale_y_continuous,
      room = (height - 0.75 - legend_height(styles)) / 0.13, size = \(labels) rep(1, length(labels))
    ) +
    scale_x_continuous(
      breaks = seq_len(count), labels = levels(column), minor_breaks = seq_len(count) + 0.5,
      expand = expansion(0)
    ) +
    coord_cartesian(c(0.5, count + 0.5), axis$limits) +
    labs(x = NULL, y = "Overhead\n(lower is better)", caption = key) +
    theme_study() +
    theme(
      panel.grid.major.x = element_blank(), axis.text.x = element_text(colour = ink),
      panel.grid.minor.x = element_line(colour = "#c9ced6", linewidth = 0.3),
      legend.box.spacing = unit(3, "pt")
    )
}

# Returns the entries of these runtimes and benchmarks, or none if none of them has an overhead to draw.
drawable_entries <- function(entries, runtimes, benchmarks) {
  filter(entries, runtime %in% runtimes, benchmark %in% benchmarks) |> filter(!all(is.na(overhead_pct)))
}

# Says what was cut, as in "5 of 32 runtimes and 8 of 25 benchmarks", or returns NULL.
cut_scope <- function(concern, runtimes, benchmarks) {
  part <- function(shown, all, what) {
    if (length(shown) < length(all)) paste(length(shown), "of", length(all), what)
  }
  parts <- c(part(runtimes, concern$runtimes, "runtimes"), part(benchmarks, concern$benchmarks, "benchmarks"))
  if (length(parts) > 0) paste0(in_a_row(parts), ", chosen with the worst results first")
}

answer_figure <- function(view) {
  entries <- answer_entries(view)
  concern <- by_concern(view, entries)
  runtimes <- head(concern$runtimes, most_answer_runtimes)
  benchmarks <- head(concern$benchmarks, most_answer_benchmarks)
  rows <- drawable_entries(entries, runtimes, benchmarks)
  if (nrow(rows) == 0) {
    return(NULL)
  }
  cut <- cut_scope(concern, runtimes, benchmarks)
  height <- if (length(runtimes) > 4) 3.3 else 2.9
  figure(
    "answer", "answer", plot_answer(rows, view, height), height,
    paste0("The table's overheads with their intervals.", if (!is.null(cut)) paste0(" It shows ", cut, ".")),
    paste("Overheads by benchmark, with 95% intervals.", describe_verdicts(drop_na(rows, overhead_pct)))
  )
}
