# Builds the figures of one benchmark. Its definition and the factors that were varied decide which it gets.

# Orders the metrics with run time first.
own_metrics <- function(rows, view) arrange(own_results(rows), match(metric, view$metrics$metric), cell)

# Adds a `panel` for each combination of `columns`, titled by `describe`.
with_panels <- function(rows, columns, describe) {
  sorted <- arrange(distinct(rows, across(all_of(columns)), .keep_all = TRUE), across(all_of(columns)))
  rows$panel <- factor(label_by(rows, columns, describe), unique(describe(sorted)))
  rows
}

lines_of <- function(...) join_words(..., sep = "\n")

metric_figures <- function(rows, view, name, section, title, x_title, per_page = 4, remark = "",
                           bounds = NULL, ...) {
  rows$metric_page <- (match(rows$metric, unique(rows$metric)) - 1) %/% 6
  paginate(rows, 1, by = "metric_page", function(rows, metric_suffix, metric_remark) {
    paginate(rows, per_page, function(page, suffix, page_remark) {
      key <- bound_key(bound_lines(page, bounds))
      height <- 1.05 + top_height(page, view$styles) + 0.25 * nzchar(key) +
        max(2.3, 1.7 * n_distinct(page$metric))
      figure(
        paste0(name, if (!is.null(metric_suffix)) paste0("-metrics", metric_suffix), suffix), section,
        plot_metrics(page, view$styles, x_title, bounds = bounds, ...), height,
        paste0(title, ". ", launch_key, key, remark, page_remark, metric_remark),
        paste0(title, ". ", describe_values(page))
      )
    })
  })
}

against_ppn <- function(rows, view, stem, section, label) {
  rows <- under_each_threading(rows) |>
    mutate(x = ppn, threading_text = show_threading(threading, threads))
  counts <- sort(unique(rows$nodes))
  remark <- ""
  if (length(counts) > 2 && nrow(distinct(rows, nodes, threading_text, size)) > 8) {
    rows <- filter(rows, nodes %in% range(counts))
    remark <- paste0(
      " It shows the smallest and largest of ", length(counts), " node counts; see also the scaling figures."
    )
  }
  rows <- with_panels(rows, c("nodes", "size", "threading", "threads"), function(kinds) {
    lines_of(join_words(how_many(kinds$nodes, "node"), kinds$size_text), kinds$threading_text)
  })
  draw <- function(rows, name, title) {
    metric_figures(rows, view, paste0(stem, name), section, paste0(label, title), "Ranks per node", 4, remark)
  }
  c(
    draw(rows, "-ppn", " against ranks per node"),
    draw(per_node(rows), "-per-node", " per node (the value per rank times the ranks per node)")
  )
}

# Imported launches have no known placement, so they are drawn against the total number of ranks.
against_ranks <- function(rows, view, stem, section, label) {
  rows$x <- rows$ranks
  rows <- with_panels(rows, c("size", "nodes", "ppn", "threading", "threads"), function(kinds) {
    lines_of(
      kinds$size_text, join_words(how_many(kinds$nodes, "node"), show_ppn(kinds$ppn)),
      show_threading(kinds$threading, kinds$threads)
    )
  })
  metric_figures(rows, view, paste0(stem, "-ranks"), section, paste(label, "against ranks"), "Ranks")
}

# Each panel fixes either the nodes or the ranks per node, whichever has fewer values.
step_figures <- function(rows, view, stem, section, label) {
  by_nodes <- n_distinct(rows$nodes) <= n_distinct(rows$ppn)
  rows <- mutate(filter(rows, headline), x = ranks, held = if (by_nodes) nodes else ppn) |>
    with_panels(c("held", "size", "threading", "threads"), function(kinds) {
      lines_of(
        if (by_nodes) how_many(kinds$held, "node") else show_ppn(kinds$held),
        join_words(show_threading(kinds$threading, kinds$threads), kinds$size_text)
      )
    })
  title <- paste0(label, ": the cost of starting a step, by runtime and rank count")
  metric_figures(rows, view, paste0(stem, "-steps"), section, title, "Ranks")
}

against_size <- function(rows, view, stem, section, label) {
  by_placement <- function(rows) {
    with_panels(rows, c("nodes", "ppn", "ranks", "threading", "threads"), function(kinds) {
      ranks <- if_else(kinds$placed, "", how_many(kinds$ranks, "rank"))
      lines_of(
        join_words(how_many(kinds$nodes, "node"), show_ppn(kinds$ppn)),
        join_words(ranks, show_threading(kinds$threading, kinds$threads))
      )
    })
  }
  # Each size has its own count of iterations, so a line through the run times would mean nothing.
  rows <- filter(rows, metric != "elapsed_s" | headline)
  overheads <- filter(view$comparisons, cell %in% rows$cell, metric %in% rows$metric, !is.na(overhead_pct))
  title <- paste(label, "against message size")
  c(
    metric_figures(
      by_placement(mutate(rows, x = size)), view, paste0(stem, "-size"), section,
      paste0(title, ", on logarithmic axes"), "Message size", 2,
      bounds = rate_bounds(rows, view), label = show_bytes, log = TRUE
    ),
    paginate(by_placement(overheads), 2, function(page, suffix, remark) {
      figure(
        paste0(stem, "-size-overhead", suffix), section,
        plot_overhead_by_size(page, view$styles, view$settings$margin, baseline_label(view)),
        1.3 + legend_height(view$styles) + max(3, 1.9 * n_distinct(page$metric)),
        paste0("Overhead of ", title, ", on logarithmic axes.", remark),
        paste0("Overhead of ", title, ". ", describe_verdicts(page))
      )
    })
  )
}

benchmark_figures <- function(view, benchmark, stem) {
  if (benchmark %in% cold_benchmarks(view)) {
    return(cold_step_figures(view, benchmark, stem))
  }
  about <- view$benchmarks[view$benchmarks$benchmark == benchmark, ]
  rows <- own_metrics(view$launches[view$launches$benchmark == benchmark, ], view)
  draw <- function(kind, rows) {
    if (nrow(rows) > 0) kind(rows, view, stem, paste0("benchmark-", stem), about$label)
  }
  parts <- rows[is_part(rows$metric), ]
  rows <- rows[!is_part(rows$metric), ]
  swept <- about$size_unit == "bytes" & !is.na(rows$size) & n_distinct(rows$size, na.rm = TRUE) > 1
  c(
    draw(course_figures, parts),
    draw(against_size, rows[swept, ]),
    draw(if (about$headline == "launch_s") step_figures else against_ppn, rows[!swept & rows$placed, ]),
    draw(against_ranks, rows[!swept & !rows$placed, ])
  )
}
