# Builds the tables of one benchmark.

# Lays out one-sided p-values with a column for each number of ranks per node.
t_test_table <- function(rows, name, section, title, baseline) {
  key <- c("nodes", "size", "threads_text", "metric", "runtime")
  rows <- arrange(rows, nodes, size, threads_text, metric_order, runtime_order) |>
    mutate(p = paste0(
      if_else(is.na(p_worse), "no test", join_words(show_p(p_worse), show_p(p_worse_welch), sep = " / ")),
      if_else(overcommitted, dagger, "")
    ))
  wide <- pivot_wider(
    rows,
    id_cols = all_of(c(key, "size_text", "metric_label", "better")), names_from = ppn, values_from = p,
    names_sort = TRUE, names_prefix = "ppn ", values_fill = "", values_fn = \(p) paste(p, collapse = "; ")
  )
  side <- coalesce(c(lower = ">", higher = "<")[wide$better], "worse than")
  study_table(
    name, section,
    paste0(title, if (any(rows$stopped_early)) " (descriptive)", "."),
    key = paste0(
      "One-sided p-values, uncorrected: on log ratios (paired where there are blocks) / Welch's on raw ",
      "values. A small one supports the hypothesis; a large one does not show that there is no overhead.",
      if (any(rows$stopped_early)) {
        " These are only descriptive: this benchmark stopped early, and unlike the verdicts they ignore that."
      },
      if (any(rows$overcommitted)) paste("", dagger, "Overcommitted.")
    ),
    bind_cols(
      tibble(
        Cell = join_words(how_many(wide$nodes, "node"), wide$threads_text, wide$size_text),
        Hypothesis = paste0(wide$metric_label, " ", side, " ", baseline, "'s"), Runtime = wide$runtime
      ),
      select(wide, starts_with("ppn "))
    ),
    pivot_wider(
      mutate(rows, threads = if_else(nzchar(threads_text), threads, NA)),
      id_cols = c(nodes, threads, size, metric, runtime, baseline), names_from = ppn,
      values_from = c(p_worse, p_worse_welch), names_glue = "{.value}_ppn_{ppn}", names_sort = TRUE,
      values_fn = \(p) if (length(p) == 1) p else NA_real_
    ),
    folded = TRUE
  )
}

benchmark_tables <- function(view, benchmark, stem) {
  chosen <- view$comparisons$benchmark == benchmark
  rows <- view$comparisons[chosen, ]
  section <- paste0("benchmark-", stem)
  tested <- under_each_threading(filter(own_results(rows), placed)) |>
    mutate(
      threading = if_else(nzchar(threading), threading, "explicit"),
      threads_text = if_else(threading == "explicit", show_threading(threading, threads), ""),
      metric_order = match(metric, view$metrics$metric), runtime_order = match(runtime, view$study$runtimes)
    )
  threadings <- file_stems(sort(unique(tested$threading)))
  c(
    list_c(unname(imap(threadings, function(suffix, threading) {
      title <- join_words(paste(rows$benchmark_label[1], "t-tests"), str_remove(threading, "^explicit$"))
      t_test_table(
        tested[tested$threading == threading, ], paste0(stem, "-t-tests-", suffix), section, title,
        baseline_label(view)
      )
    }))),
    study_table(
      paste0(stem, "-comparisons"), section,
      paste0(rows$benchmark_label[1], ": every comparison with ", view$settings$baseline, "."),
      bind_cols(tibble(Cell = rows$cell_text, Metric = rows$metric_label), result_text(rows)),
      view$analysis$comparisons[chosen, ],
      folded = TRUE, key = result_key(view)
    ),
    means_table(view, benchmark, stem)
  )
}

# The means are shown even if nothing can be compared.
means_table <- function(view, benchmark, stem) {
  launches <- view$launches[view$launches$benchmark == benchmark, ]
  if (nrow(launches) == 0) {
    return(NULL)
  }
  rows <- bind_rows(launches, per_node(launches)) |>
    summarise(
      launches = n(), mean = mean(value), least = min(value), most = max(value),
      .by = all_of(c("cell", cell_columns, "cell_text", "metric", "metric_label", "runtime", "shown_unit"))
    ) |>
    arrange(cell, match(metric, view$metrics$metric), desc(metric_label), match(runtime, view$study$runtimes))
  study_table(
    paste0(stem, "-means"), paste0("benchmark-", stem),
    paste0(launches$benchmark_label[1], ": the values of all valid launches."),
    tibble(
      Cell = rows$cell_text, Metric = rows$metric_label, Runtime = rows$runtime,
      Launches = show_count(rows$launches), Mean = show_number(rows$mean), Least = show_number(rows$least),
      Most = show_number(rows$most), Unit = rows$shown_unit
    ),
    rename(select(rows, -cell, -cell_text), label = metric_label, unit = shown_unit),
    folded = TRUE
  )
}
