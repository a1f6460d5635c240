# Builds the figures that span benchmarks, and lists all figures. A figure that would be empty is left out.

forest_figure <- function(rows, view, name, section, against, caption) {
  known <- filter(rows, !is.na(overhead_pct))
  if (nrow(known) == 0) {
    return(NULL)
  }
  rows$group <- benchmark_factor(rows, \(label) clip_text(label, 30))
  figure(
    name, section, plot_forest(rows, view$styles, view$settings$margin, against), forest_height(rows),
    caption, paste("Forest plot of pooled overheads with 95% intervals.", describe_verdicts(known)),
    width = 6.2 + 0.065 * max(12, nchar(rows$label))
  )
}

overview_figure <- function(view) {
  rows <- mutate(view$summary, label = view$styles$label[match(runtime, view$styles$runtime)])
  # The page has it only if it shows more than the answer's figure does.
  is_more <- n_distinct(rows$runtime) > most_answer_runtimes ||
    n_distinct(rows$benchmark) > most_answer_benchmarks
  forest_figure(
    rows, view, "overview", if (is_more) "verdicts" else "", baseline_label(view),
    paste(
      "Overhead on each benchmark's headline metric, pooled over its cells.",
      "A bar that reaches the edge continues beyond it."
    )
  )
}

isolation_figure <- function(view) {
  forest_figure(
    mutate(view$isolation, label = clip_text(isolates, 36)), view, "isolation", "isolation",
    "what it extends", "What each setting costs alone: each runtime against the one that it extends."
  )
}

cell_figures <- function(view) {
  rows <- filter(view$comparisons, headline, !is.na(overhead_pct)) |>
    mutate(panel = match(runtime, view$styles$runtime))
  cells <- n_distinct(rows$cell)
  benchmarks <- n_distinct(rows$benchmark)
  named <- cells <= 48
  draw <- if (named) plot_cells else plot_cells_by_ranks
  paginate(rows, if (named) 3 else 4, most_pages = 11, function(page, suffix, remark) {
    figure(
      paste0("overhead-by-cell", suffix), "cells",
      draw(page, view$styles, view$settings$margin, baseline_label(view)),
      1.5 + if (named) 0.6 * (cells < 9) + 0.18 * cells + 0.17 * benchmarks else max(2.8, 1.25 * benchmarks),
      paste0(
        "Overhead on the headline metric in each cell.",
        if (named && any(page$overcommitted)) paste0(" ", dagger, " Overcommitted."), remark
      ),
      paste("Overhead and its 95% interval for each cell and runtime.", describe_verdicts(page))
    )
  })
}

headline_title <- function(kinds, width = 36) {
  name <- if_else(
    str_starts(kinds$metric_label, fixed(kinds$benchmark_label)), kinds$metric_label,
    paste0(kinds$benchmark_label, ": ", kinds$metric_label)
  )
  lines_of(
    fold_text(with_unit(name, kinds$shown_unit), width),
    join_words(kinds$size_text, show_direction(kinds$better))
  )
}

panel_figures <- function(rows, view, name, title, x_title, remark = "", extra = NULL) {
  columns <- if (n_distinct(rows$x) > 10) 2 else 3
  paginate(rows, 4 * columns, most_pages = 6, function(page, suffix, page_remark) {
    panels <- n_distinct(page$panel)
    columns <- if (panels == 4) 2 else min(columns, panels)
    figure(
      paste0(name, suffix), name, plot_panels(page, view$styles, x_title, columns) + extra,
      0.95 + top_height(page, view$styles) + 2.3 * ceiling(panels / columns),
      paste0(title, ". ", launch_key, remark, page_remark), paste0(title, ". ", describe_values(page))
    )
  })
}

# Returns headline values whose placement is known. From a sweep of message sizes it keeps the largest size.
placed_headlines <- function(view) {
  filter(view$launches, headline, placed) |>
    filter(size_unit != "bytes" | size %in% max(-Inf, size, na.rm = TRUE), .by = benchmark) |>
    mutate(order = match(benchmark, view$benchmarks$benchmark))
}

# A line joins different sizes only where the plan gave each node count a size of its own, and the panel's
# title then says so.
scaling_figures <- function(view) {
  layout <- c("order", "ppn", "threading_text")
  rows <- mutate(placed_headlines(view), x = nodes, threading_text = show_threading(threading, threads)) |>
    mutate(
      grows = all(planned) & n_distinct(size) > 1 & n_distinct(size) == n_distinct(nodes) &
        n_distinct(nodes, size) == n_distinct(nodes),
      .by = all_of(layout)
    ) |>
    mutate(size = if_else(grows, NA, size), size_text = if_else(grows, "size follows nodes", size_text)) |>
    filter(n_distinct(nodes) > 1, .by = all_of(c(layout, "size"))) |>
    with_panels(c(layout, "size"), function(kinds) {
      lines_of(headline_title(kinds), join_words(show_ppn(kinds$ppn), kinds$threading_text))
    })
  panel_figures(rows, view, "scaling", "Each benchmark's headline metric against nodes", "Nodes")
}

threading_figures <- function(view) {
  rows <- under_each_threading(placed_headlines(view)) |>
    filter(threading %in% c("divided", "oversubscribed")) |>
    filter(n_distinct(threading) > 1, n_distinct(cell) > 1, .by = c(order, nodes, size))
  if (nrow(rows) == 0) {
    return(NULL)
  }
  several <- any(summarise(rows, several = n_distinct(nodes) > 1, .by = order)$several)
  rows <- filter(rows, nodes == max(nodes), .by = order) |>
    mutate(x = ppn, line = threading) |>
    with_panels(c("order", "size"), function(kinds) {
      lines_of(headline_title(kinds), how_many(kinds$nodes, "node"))
    })
  panel_figures(
    rows, view, "threading", "Divided threads (left, solid) against oversubscribed ones (right, dashed)",
    "Ranks per node",
    remark = if (several) " Each benchmark is shown at its largest node count." else "",
    extra = scale_linetype_manual(
      values = c(divided = "solid", oversubscribed = "22"), guide = guide_legend(order = 3)
    )
  )
}

time_figures <- function(view) {
  launch <- c("run_id", "block", "cell", "runtime")
  times <- filter(view$launches, metric == "elapsed_s", nzchar(run_id) | !is.na(block)) |>
    select(all_of(launch), elapsed = value) |>
    distinct(across(all_of(launch)), .keep_all = TRUE)
  rows <- filter(view$launches, headline, !metric %in% c("elapsed_s", startup_metrics, start_metrics)) |>
    filter(size_unit != "bytes") |>
    inner_join(times, by = launch) |>
    mutate(order = match(benchmark, view$benchmarks$benchmark)) |>
    with_panels(c("order", "size"), headline_title)
  title <- "Run time against the benchmark's own metric"
  paginate(rows, 12, most_pages = 2, function(page, suffix, remark) {
    panels <- n_distinct(page$panel)
    figure(
      paste0("time-against-metric", suffix), "times", plot_time_against_metric(page, view$styles),
      0.2 + legend_height(view$styles) + max(2.9, 2.35 * ceiling(panels / 3)),
      paste0(title, ". Each point is one launch, of any cell of that size.", remark),
      paste0(title, ". ", describe_values(page))
    )
  })
}

launch_cost_figure <- function(view) {
  rows <- filter(view$launches, metric == "launch_s", !headline)
  if (nrow(rows) > 0) {
    figure(
      "launch-cost", "launch", plot_launch_cost(rows, view$styles), 3.2 + legend_height(view$styles),
      "Launch cost against ranks. Each point is one launch, of any benchmark.",
      paste("Launch cost against ranks.", describe_values(rows))
    )
  }
}

level_figures <- function(view) {
  rows <- inner_join(view$summary, select(view$benchmarks, benchmark, level), by = "benchmark") |>
    filter(nzchar(level)) |>
    filter(!all(is.na(overhead_pct))) |>
    mutate(panel = match(runtime, view$styles$runtime))
  paginate(rows, 7, most_pages = 5, function(page, suffix, remark) {
    figure(
      paste0("memory-hierarchy", suffix), "levels", plot_levels(page, view$styles, baseline_label(view)),
      1 + 0.5 * n_distinct(page$benchmark),
      paste0("The level that each benchmark stresses, and the pooled overhead there.", remark),
      paste0(
        "Chart of levels and pooled overheads: ",
        in_a_row(unique(paste(page$benchmark_label, "stresses", page$level)), 12), "."
      )
    )
  })
}

check_figures <- function(view) {
  check <- function(name, rows, draw, caption) {
    if (nrow(rows) > 0) {
      height <- 0.6 + legend_height(view$styles) + max(2.4, 1.85 * ceiling(n_distinct(rows$benchmark) / 3))
      alt <- paste(caption, "Panels:", paste0(in_a_row(unique(rows$benchmark_label)), "."))
      figure(name, "checks", draw(rows, view$styles), height, caption, alt)
    }
  }
  c(
    check("drift", drift_rows(view), plot_drift, paste(
      "Drift: each launch against the mean of its own cell and runtime, in run order.",
      "A slope or step that all runtimes share comes from the machine, and pairing removes it."
    )),
    check("normality", normality_rows(view), plot_normality, paste(
      "Normality: what the t-tests work on, against normal quantiles. Normal noise gives a straight line;",
      "outliers, or cells that differ in their noise, bend its ends."
    ))
  )
}

# Every figure of a study, as a list of figure().
study_figures <- function(view) {
  stems <- file_stems(view$benchmarks$benchmark)
  c(
    overview_figure(view), answer_figure(view), change_figure(view), cell_figures(view),
    isolation_figure(view), job_length_figure(view),
    list_c(unname(imap(stems, \(stem, benchmark) as.list(benchmark_figures(view, benchmark, stem))))),
    time_figures(view), scaling_figures(view), threading_figures(view), launch_cost_figure(view),
    isolation_size_figures(view), fixed_cost_figure(view), cipher_figures(view),
    network_figures(view), level_figures(view), check_figures(view)
  )
}
