# Names each benchmark's best number of ranks per node, by run time and by its own metric.

# Returns the ppn with the least mean `cost`, and then those that Welch's test cannot show to cost more.
# The test is one-sided and corrected for their number. One launch shows nothing.
leading_ppn <- function(ppn, cost, alpha) {
  each <- tibble(ppn, cost) |>
    summarise(mean = mean(cost), n = n(), error = stats::var(cost) / n(), .by = ppn) |>
    arrange(mean, ppn)
  best <- each[1, ]
  error <- each$error + best$error
  freedom <- error^2 / (each$error^2 / (each$n - 1) + best$error^2 / (best$n - 1))
  p <- stats::pt((each$mean - best$mean) / sqrt(error), coalesce(freedom, 1), lower.tail = FALSE)
  each$ppn[!coalesce(p < alpha / (nrow(each) - 1), FALSE)]
}

# "yes" if two lists of leading_ppn() have the same single entry, and "no" if they share none.
same_leader <- function(one, other) {
  map2_chr(one, other, function(a, b) {
    case_when(
      length(a) == 0 || length(b) == 0 ~ "",
      !any(a %in% b) ~ "no",
      length(a) + length(b) == 2 ~ "yes",
      .default = "unsettled"
    )
  })
}

show_leaders <- function(leaders) {
  map_chr(leaders, function(ppn) {
    paste0(head(ppn, 1), if (length(ppn) > 1) paste0(" (or ", toString(sort(ppn[-1])), ")"), collapse = "")
  })
}

best_ppn <- function(view) {
  series <- c("benchmark", "benchmark_label", "nodes", "size", "size_text", "threading_text")
  costs <- under_each_threading(view$launches) |>
    filter(placed, size_unit != "bytes", value > 0, headline | metric == "elapsed_s") |>
    filter(!any(headline & metric %in% startup_metrics), .by = benchmark) |>
    arrange(cell, match(runtime, view$study$runtimes)) |>
    mutate(
      threading_text = show_threading(threading, threads),
      cost = log(if_else(per_rank, value * ppn, value)) * if_else(better == "higher", -1, 1)
    ) |>
    filter(n_distinct(ppn) > 1, .by = all_of(c(series, "runtime", "metric")))
  if (nrow(costs) == 0) {
    return(NULL)
  }
  leaders <- function(ppn, cost, kept) {
    list(if (any(kept)) leading_ppn(ppn[kept], cost[kept], view$settings$alpha))
  }
  rows <- summarise(
    costs,
    by_time = leaders(ppn, cost, metric == "elapsed_s"),
    by_metric = leaders(ppn, cost, metric != "elapsed_s"),
    .by = all_of(c(series, "runtime"))
  )
  base <- left_join(rows[series], filter(rows, runtime == view$settings$baseline), by = series)
  others <- rows$runtime != view$settings$baseline
  rows$agree <- same_leader(rows$by_time, rows$by_metric)
  rows$time_as_baseline <- note_if(others, same_leader(rows$by_time, base$by_time))
  rows$metric_as_baseline <- note_if(others, same_leader(rows$by_metric, base$by_metric))
  mutate(rows, across(all_of(c("by_time", "by_metric")), show_leaders))
}

best_ppn_table <- function(view) {
  rows <- best_ppn(view)
  if (is.null(rows)) {
    return(NULL)
  }
  study_table(
    "best-ppn", "times",
    paste(
      "The best ranks per node, by run time and by the benchmark's headline metric; a rate per rank counts",
      "per node. In brackets are those not shown to be worse. Different ranks per node are not interleaved,",
      "so drift can rank them too."
    ),
    tibble(
      Benchmark = rows$benchmark_label,
      Cells = join_words(how_many(rows$nodes, "node"), rows$size_text, rows$threading_text),
      Runtime = rows$runtime, `By time` = rows$by_time, `By metric` = rows$by_metric, Agree = rows$agree,
      `Time as baseline` = rows$time_as_baseline, `Metric as baseline` = rows$metric_as_baseline
    ),
    select(rename(rows, threading = threading_text), -benchmark_label, -size_text),
    folded = nrow(rows) > 24
  )
}
