# The tables of results. Each has `shown`, text for a reader, and `data`, unrounded for a program.

# `folded` tables start closed on the page. A table with no rows is left out.
study_table <- function(name, section, caption, shown, data = shown, folded = FALSE) {
  if (nrow(shown) > 0) {
    list(list(name = name, section = section, caption = caption, shown = shown, data = data, folded = folded))
  }
}

remarks <- function(rows) {
  unit <- if_else(rows$paired, "more blocks", "more launches")
  needed <- paste("needs", show_blocks(rows$blocks_needed), if_else(rows$blocks_needed == 1, str_remove(unit, "e?s$"), unit))
  kinds <- confounder_kinds(rows$confounders)
  join_words(
    if_else(nzchar(kinds), paste("confounded:", kinds), ""), rows$note,
    if_else(is.na(rows$blocks_needed), "", needed),
    sep = "; "
  )
}

result_text <- function(rows) {
  tibble(
    Runtime = rows$runtime, n = show_count(rows$n), Baseline = show_number(rows$baseline_mean),
    Value = show_number(rows$runtime_mean), Unit = rows$shown_unit, Overhead = show_percent(rows$overhead_pct),
    `95% interval` = show_interval(rows$ci_low_pct, rows$ci_high_pct), `p adj.` = show_p(rows$p_adjusted),
    `p equiv.` = show_p(rows$p_equivalent), Verdict = verdict_text(rows), Remarks = remarks(rows)
  )
}

pooled_table <- function(view) {
  rows <- view$summary
  study_table(
    "pooled", "verdicts",
    paste0(
      "Pooled overhead against ", view$settings$baseline, ". Baseline and Value are geometric means of the ",
      "headline metric over the cells; n counts the blocks of all cells, and blocks needed are per cell."
    ),
    bind_cols(tibble(Benchmark = rows$benchmark_label), result_text(rows)), view$analysis$summary
  )
}

confounder_table <- function(view) {
  rows <- bind_rows(view$summary) |>
    transmute(runtime, benchmark_label, difference = split_confounders(confounders)) |>
    unnest_longer(difference, ptype = character()) |>
    summarise(where = in_a_row(benchmark_label), .by = c(runtime, difference)) |>
    arrange(match(runtime, view$study$runtimes))
  study_table(
    "confounders", "verdicts",
    paste0("Confounders (*): what the processes recorded differently, as the runtime's vs ", view$settings$baseline, "'s."),
    tibble(Runtime = rows$runtime, Difference = rows$difference, Benchmarks = rows$where)
  )
}

totals_table <- function(view) {
  rows <- view$analysis$totals
  study_table(
    "totals", "times",
    paste(
      "Ratio of total run times: the sum of the cells' mean run times, over the cells that compare.",
      "Long cells weigh most, and the ratio has no interval and no verdict."
    ),
    tibble(
      Runtime = rows$runtime, Cells = show_count(rows$cells),
      `Baseline total (s)` = show_number(rows$baseline_total_s), `Total (s)` = show_number(rows$runtime_total_s),
      Ratio = sprintf("%.3f", rows$ratio), Overhead = show_percent(rows$overhead_pct)
    ),
    rows
  )
}

isolation_table <- function(view) {
  step <- view$isolation
  whole <- left_join(step[c("benchmark", "runtime")], view$summary, by = c("benchmark", "runtime"))
  numbers <- c("baseline_mean", "overhead_pct", "ci_low_pct", "ci_high_pct", "verdict", "confounders")
  study_table(
    "isolation", "isolation",
    paste0("Each runtime against the one it extends (step), and against ", view$settings$baseline, " (in all)."),
    tibble(
      Benchmark = step$benchmark_label, Runtime = step$runtime, Isolates = step$isolates, Extends = step$baseline,
      From = show_number(step$baseline_mean), To = show_number(step$runtime_mean), Unit = step$shown_unit,
      Step = with_interval(step), `Step verdict` = verdict_text(step),
      `In all` = with_interval(whole), Verdict = verdict_text(whole), Remarks = remarks(step)
    ),
    bind_cols(
      select(step, benchmark, metric, runtime, isolates, extends = baseline, unit = shown_unit, runtime_mean),
      rename_with(step[numbers], \(name) paste0("step_", name)), whole[numbers]
    )
  )
}

launch_table <- function(view) {
  rows <- filter(view$launches, metric == "launch_s")
  if (nrow(rows) == 0) {
    return(NULL)
  }
  rows <- mutate(rows, of = if_else(headline, benchmark_label, "all others")) |>
    mutate(of = if (any(headline)) of else "all") |>
    summarise(
      launches = n(), mean = mean(value), median = median(value), least = min(value), most = max(value),
      .by = c(of, ranks, runtime, shown_unit)
    ) |>
    arrange(of == "all others", of, ranks, match(runtime, view$study$runtimes)) |>
    rename(benchmarks = of, unit = shown_unit)
  study_table(
    "launch-cost", "launch", "Launch cost by rank count and runtime.",
    tibble(
      Benchmarks = rows$benchmarks, Ranks = show_count(rows$ranks), Runtime = rows$runtime,
      Launches = show_count(rows$launches), Mean = show_number(rows$mean), Median = show_number(rows$median),
      Least = show_number(rows$least), Most = show_number(rows$most), Unit = rows$unit
    ),
    rows,
    folded = nrow(rows) > 24
  )
}

level_table <- function(view) {
  rows <- filter(view$benchmarks, nzchar(level))
  study_table(
    "benchmarks", "levels", "What each benchmark stresses, and the metric that is pooled for it.",
    tibble(
      Benchmark = rows$label, Stresses = rows$level,
      `Headline metric` = coalesce(view$metrics$metric_label[match(rows$headline, view$metrics$metric)], rows$headline)
    )
  )
}

diagnostics_table <- function(view) {
  rows <- labelled(view$analysis$diagnostics, view)
  rho <- function(x) if_else(is.na(x), "", str_replace(sprintf("%.2f", x), "-", "\u2212"))
  study_table(
    "diagnostics", "checks",
    paste(
      "Checks on the headline metric. Drift is a rank correlation with run order, of the overhead and of the",
      "baseline's own values. No p-value here is corrected, so a few small ones are expected by chance."
    ),
    tibble(
      Benchmark = rows$benchmark_label, Runtime = rows$runtime, n = show_count(rows$n),
      Drift = rho(rows$drift_rho), `p drift` = show_p(rows$drift_p),
      `Baseline drift` = rho(rows$baseline_drift_rho), `p baseline drift` = show_p(rows$baseline_drift_p),
      `p normal` = show_p(rows$normality_p), `p rank test` = show_p(rows$rank_p), `p t-test` = show_p(rows$t_p),
      Remarks = rows$note
    ),
    view$analysis$diagnostics
  )
}

# The published study's table: a column for each count of ranks per node.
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
    paste0(
      title, ": one-sided p-values, on log ratios / Welch's on raw values, uncorrected. A small one supports ",
      "the hypothesis; a large one does not show that there is no overhead."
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
    folded = nrow(wide) > 12
  )
}

benchmark_tables <- function(view, benchmark, stem) {
  chosen <- view$comparisons$benchmark == benchmark
  rows <- view$comparisons[chosen, ]
  section <- paste0("benchmark-", stem)
  tested <- under_each_threading(filter(rows, placed, metric != "launch_s" | headline)) |>
    mutate(
      threading = if_else(nzchar(threading), threading, "explicit"),
      threads_text = if_else(threading == "explicit", show_threading(threading, threads), ""),
      metric_order = match(metric, view$metrics$metric), runtime_order = match(runtime, view$study$runtimes)
    )
  threadings <- file_stems(sort(unique(tested$threading)))
  c(
    list_c(unname(imap(threadings, function(suffix, threading) {
      title <- paste0(rows$benchmark_label[1], " t-tests", if (threading != "explicit") paste0(", ", threading))
      t_test_table(
        tested[tested$threading == threading, ], paste0(stem, "-t-tests-", suffix), section, title,
        view$settings$baseline
      )
    }))),
    study_table(
      paste0(stem, "-comparisons"), section,
      paste0(rows$benchmark_label[1], ": every comparison with ", view$settings$baseline, "."),
      bind_cols(tibble(Cell = rows$cell_text, Metric = rows$metric_label), result_text(rows)),
      view$analysis$comparisons[chosen, ],
      folded = nrow(rows) > 12
    ),
    means_table(view, benchmark, stem)
  )
}

# These stand even where nothing can be compared.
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

# Every table of a study, as a list of study_table().
study_tables <- function(view) {
  stems <- file_stems(view$benchmarks$benchmark)
  c(
    pooled_table(view), confounder_table(view), isolation_table(view),
    list_c(unname(imap(stems, \(stem, benchmark) as.list(benchmark_tables(view, benchmark, stem))))),
    totals_table(view), launch_table(view), level_table(view), diagnostics_table(view),
    omission_tables(view), provenance_tables(view)
  )
}
