# Builds the tables of results. Each has rounded text in `shown` and unrounded values in `data`.

# A `folded` table starts closed on the page and shows its `key` when opened. An empty table gives NULL.
study_table <- function(name, section, caption, shown, data = shown, folded = FALSE, key = "") {
  if (nrow(shown) > 0) {
    list(lst(name, section, caption, shown, data, folded, key))
  }
}

remarks <- function(rows) {
  unit <- if_else(rows$paired, "more blocks", "more launches")
  unit <- if_else(rows$blocks_needed == 1, if_else(rows$paired, "more block", "more launch"), unit)
  needed <- paste("needs", show_blocks(rows$blocks_needed), unit, recycle0 = TRUE)
  kinds <- confounder_kinds(rows$confounder_codes)
  join_words(
    if_else(nzchar(kinds), paste("confounded:", kinds), ""), rows$note,
    if_else(is.na(rows$blocks_needed), "", needed),
    sep = "; "
  )
}

result_text <- function(rows) {
  tibble(
    Runtime = rows$runtime, Overhead = show_percent(rows$overhead_pct),
    `95% interval` = show_interval(rows$ci_low_pct, rows$ci_high_pct), Bound = show_percent(rows$bound_pct),
    Verdict = verdict_text(rows),
    Baseline = show_number(rows$baseline_mean), Value = show_number(rows$runtime_estimate),
    Unit = rows$shown_unit, n = show_count(rows$n), `p adj.` = show_p(rows$p_adjusted),
    `p equiv.` = show_p(rows$p_equivalent), Remarks = remarks(rows)
  )
}

result_key <- function(view) {
  in_turns <- nrow(view$study$rounds) > 0
  paste0(
    "Value is Baseline with the overhead applied. Bound is the one-sided upper limit ",
    if (in_turns && view$settings$released_method) "of the overhead" else "on total time",
    ", which decides equivalence."
  )
}

pooled_table <- function(view) {
  rows <- view$summary
  shown <- bind_cols(tibble(Benchmark = rows$benchmark_label), result_text(rows))
  shown$Remarks <- join_words(
    shown$Remarks, note_if(!is.na(rows$worst_pct), paste("worst cell:", worst_cell(rows))),
    sep = "; "
  )
  study_table(
    "pooled", "verdicts",
    paste0(
      "Mean overhead against ", view$settings$baseline, " over each benchmark's cells. Baseline is the ",
      "geometric mean of the headline metric. ", result_key(view), " n counts the blocks of all cells, and ",
      "blocks needed are per cell."
    ),
    shown, view$analysis$summary
  )
}

pooled_first_round_table <- function(view) {
  rows <- mutate(labelled(view$analysis$first_rounds, view), headline = FALSE) |>
    with_open_confounders(view$standings)
  study_table(
    "first-round-pooled", "launch",
    paste("The first round's overhead, as a mean over each benchmark's cells.", result_key(view)),
    bind_cols(tibble(Benchmark = rows$benchmark_label), result_text(rows)), view$analysis$first_rounds,
    folded = nrow(rows) > 24
  )
}

confounder_table <- function(view) {
  rows <- with_standings(each_confounder(labelled(view$analysis$summary, view)), view$standings) |>
    summarise(where = in_a_row(benchmark_label), .by = c(runtime, difference, standing)) |>
    arrange(match(runtime, view$study$runtimes))
  study_table(
    "confounders", "verdicts",
    paste(
      "What the processes recorded differently, with the runtime's value first. Only an open difference",
      "confounds a verdict (*). A slight one is a minor library or variable, beside no gap to explain."
    ),
    select(rows, runtime, difference, where, standing) |>
      titled("Runtime", "Difference", "Benchmarks", "State")
  )
}

totals_table <- function(view) {
  rows <- view$analysis$totals
  study_table(
    "totals", "times",
    paste(
      "Ratio of total run times: the sum of the cells' mean run times, over the cells that can be compared.",
      "Long cells weigh most, and the ratio has no interval and no verdict."
    ),
    tibble(
      Runtime = rows$runtime, Cells = show_count(rows$cells),
      `Baseline total (s)` = show_number(rows$baseline_total_s),
      `Total (s)` = show_number(rows$runtime_total_s),
      Ratio = sprintf("%.3f", rows$ratio), Overhead = show_percent(rows$overhead_pct)
    ),
    rows
  )
}

bracketed <- function(rows) {
  with_unit(show_percent(rows$overhead_pct), show_interval(rows$ci_low_pct, rows$ci_high_pct))
}

isolation_table <- function(view) {
  step <- view$isolation
  whole <- left_join(step[c("benchmark", "runtime")], view$summary, by = c("benchmark", "runtime"))
  numbers <- c("baseline_mean", "overhead_pct", "ci_low_pct", "ci_high_pct", "verdict", "confounders")
  study_table(
    "isolation", "isolation",
    paste0(
      "Each runtime against the one it extends (step) and against ", view$settings$baseline,
      " (in all), with 95% intervals."
    ),
    tibble(
      Benchmark = step$benchmark_label, Runtime = step$runtime, Isolates = step$isolates,
      Extends = step$baseline,
      From = show_number(step$baseline_mean), To = show_number(step$runtime_estimate),
      Unit = step$shown_unit,
      Step = bracketed(step), `Step verdict` = verdict_text(step),
      `In all` = bracketed(whole), Verdict = verdict_text(whole), Remarks = remarks(step)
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
  rows <- mutate(rows, of = if (any(headline)) if_else(headline, benchmark_label, "all others") else "") |>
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

first_round_table <- function(view) {
  cold <- filter(view$launches, metric == first_round_metric)
  if (nrow(cold) == 0) {
    return(NULL)
  }
  key <- c("benchmark", "runtime")
  timed <- semi_join(filter(view$launches, metric == "elapsed_s"), cold, by = c("cell", "runtime"))
  judged <- filter(view$comparisons, metric == first_round_metric) |>
    summarise(cells = n(), cells_slower = sum(verdict == "slower"), .by = all_of(key))
  rows <- summarise(cold, first_round_s = mean(value), .by = all_of(c(key, "benchmark_label"))) |>
    left_join(summarise(timed, elapsed_s = mean(value), .by = all_of(key)), by = key) |>
    left_join(judged, by = key) |>
    arrange(match(benchmark, view$benchmarks$benchmark), match(runtime, view$study$runtimes))
  study_table(
    "first-round", "launch",
    "First round: the mean run time of a launch's first, cold round, beside that of its timed rounds.",
    tibble(
      Benchmark = rows$benchmark_label, Runtime = rows$runtime,
      `First round (s)` = show_number(rows$first_round_s), `Run time (s)` = show_number(rows$elapsed_s),
      `Cells slower` = join_words(show_count(rows$cells_slower), show_count(rows$cells), sep = " of ")
    ),
    select(rows, -benchmark_label),
    folded = nrow(rows) > 24
  )
}

level_table <- function(view) {
  unpooled <- unpooled_singles(view$summary, view$comparisons)$benchmark
  rows <- filter(view$benchmarks, nzchar(level)) |>
    mutate(headline = if_else(benchmark %in% setdiff(unpooled, view$summary$benchmark), "", headline))
  metric <- view$metrics[match(rows$headline, view$metrics$metric), ]
  study_table(
    "benchmarks", "levels", "What each benchmark stresses, and the metric that is pooled for it.",
    tibble(
      Benchmark = rows$label, Stresses = rows$level,
      `Headline metric` = coalesce(metric$metric_label, "none is pooled"), Key = rows$headline,
      Better = coalesce(metric$better, "")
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
      `p normal` = show_p(rows$normality_p), `p rank test` = show_p(rows$rank_p),
      `p t-test` = show_p(rows$t_p), Remarks = rows$note
    ),
    view$analysis$diagnostics
  )
}

# Every table of a study, as a list of study_table().
study_tables <- function(view) {
  stems <- file_stems(view$benchmarks$benchmark)
  tables <- c(
    answer_table(view),
    change_tables(view), pooled_table(view), confounder_table(view), isolation_table(view),
    explanation_tables(view), memory_table(view), cold_start_tables(view),
    list_c(unname(imap(stems, \(stem, benchmark) as.list(benchmark_tables(view, benchmark, stem))))),
    best_ppn_table(view), fixed_cost_table(view), cipher_model_table(view),
    totals_table(view), setup_table(view), steps_table(view), launch_table(view), first_round_table(view),
    pooled_first_round_table(view), described_table(view), level_table(view), diagnostics_table(view),
    omission_tables(view), untraced_table(view), provenance_tables(view)
  )
  map(tables, with_runtime_labels, view)
}
