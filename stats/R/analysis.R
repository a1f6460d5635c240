# Runs the whole analysis of a study from read_study().

# This runs often, and order() takes a thirtieth of the time of arrange().
in_study_order <- function(table, study) {
  keys <- c(
    list(match(table$benchmark, study$benchmarks$benchmark)),
    table[intersect(cell_columns[-1], names(table))],
    list(match(table$metric, study$metrics$metric), table$metric, match(table$runtime, study$runtimes)),
    table[intersect("block", names(table))]
  )
  table[do.call(order, c(unname(keys), method = "radix")), ]
}

add_names <- function(table, study) {
  table$baseline <- rep(study$settings$baseline, nrow(table))
  table$untested_because <- coalesce(table$problem, "")
  table$unit <- study$metrics$unit[match(table$metric, study$metrics$metric)]
  # The baseline's mean, changed by the overhead. A ratio of two means is not the mean of the paired ratios.
  factor <- (1 + table$overhead_pct / 100)^worse_sign(table$metric, study$metrics)
  table$runtime_estimate <- coalesce(table$baseline_mean * factor, table$runtime_mean)
  # A start's ratio to the baseline's few milliseconds is too noisy to scale by.
  is_start <- table$metric %in% start_metrics
  table$runtime_estimate[is_start] <- table$runtime_mean[is_start]
  in_study_order(table, study)
}

# Gives the `rows` their verdicts and bounds. `run_times` are the rows of elapsed_s that match them in `by`.
judge_with_stalls <- function(rows, run_times, by, settings, ...) {
  with_upper_values(rows, run_times, by) |>
    allow_for_stalls(run_times, by, settings) |>
    judge(settings, ...) |>
    bound_total_time(settings)
}

judge_cells <- function(estimates, settings) {
  run_times <- filter(estimates, metric == "elapsed_s")
  judge_with_stalls(estimates, run_times, c(cell_columns, "runtime"), settings) |>
    with_sustained(estimates, c(cell_columns, "metric", "runtime")) |>
    allow_for_slowing(estimates, c(cell_columns, "metric", "runtime"), settings) |>
    with_standing(settings)
}

judge_pooled <- function(estimates, single, settings, ...) {
  pool <- function(rows) pool_cells(rows, settings$released_method)
  run_times <- pool(mutate(estimates, headline = metric == "elapsed_s"))
  judge_with_stalls(pool(estimates), run_times, c("benchmark", "runtime"), settings, ...) |>
    with_sustained(estimates, series_columns) |>
    allow_for_slowing(estimates, series_columns, settings) |>
    with_worst_cells(single, settings)
}

# The pooled first rounds are a third Holm family, with this part of alpha.
first_rounds_part <- 1 / 4

# The verdicts of the `single` cells, of the `pooled` headline metrics and of the pooled `first_rounds`.
judge_study <- function(estimates, settings) {
  single <- judge_cells(estimates, settings)
  pooled <- judge_pooled(estimates, single, settings)
  first_rounds <- filter(estimates, metric == "first_round_s") |>
    mutate(headline = TRUE) |>
    judge_pooled(single, settings, part = first_rounds_part)
  if (!settings$released_method) single <- with_pooled_tests(single, bind_rows(pooled, first_rounds))
  list(single = single, pooled = pooled, first_rounds = first_rounds)
}

compare_cells <- function(single, confounders, study) {
  settings <- study$settings
  cells <- single |>
    mutate(p_worse_welch = pt(welch_t, pmin(welch_df, settings$max_df), lower.tail = FALSE)) |>
    add_confounders(confounders, c(cell_columns, "runtime")) |>
    add_names(study)
  mutate(cells, note = comparison_notes(cells, study), blocks_needed = more_blocks(cells, settings))
}

compare_pooled <- function(pooled, judged, confounders, study) {
  settings <- study$settings
  first_rounds <- judged$first_rounds |>
    select(benchmark, runtime, pct = overhead_pct, ci_low_pct, ci_high_pct, verdict) |>
    rename_with(\(name) paste0("first_round_", name), !c(benchmark, runtime))
  counts <- judged$single |>
    summarise(
      cells_slower = sum(verdict == "slower"),
      cells_faster = sum(verdict == "faster"),
      .by = all_of(series_columns)
    )
  pooled <- left_join(pooled, counts, by = series_columns) |>
    left_join(first_rounds, by = c("benchmark", "runtime")) |>
    add_confounders(confounders, c("benchmark", "runtime")) |>
    add_names(study)
  if (!settings$released_method) pooled$runtime_mean <- pooled$runtime_estimate
  mutate(
    pooled,
    note = summary_notes(pooled, settings),
    blocks_needed = more_blocks(pooled, settings, pooled$cells),
    first_round_verdict = coalesce(first_round_verdict, ""),
    control = runtime %in% settings$control,
    alpha = settings$alpha,
    margin = settings$margin
  )
}

block_ratios <- function(matched, estimates, study) {
  filter(estimates, !is.na(estimate)) |>
    select(id, all_of(cell_columns), metric, runtime, headline) |>
    inner_join(matched$pairs, by = "id", multiple = "all") |>
    mutate(
      started = study$runs$started[match(run_id, study$runs$run_id)],
      d = worse_sign(metric, study$metrics) * log(value / baseline_value) + to_trimmed
    ) |>
    select(-to_trimmed, -to_total, -within, -with_control, -any_of(c(scatter_columns, "repeated"))) |>
    in_study_order(study)
}

estimate_study <- function(study) {
  baseline <- study$settings$baseline
  released <- study$settings$released_method
  facts <- recorded_facts(study)
  matched <- match_launches(study$measurements, baseline)
  if (nrow(study$rounds) > 0) {
    matched <- with_rounds(matched, study$rounds, study$metrics, study$settings$control, released)
  }
  unequal <- unequal_work(facts, baseline)
  estimate <- function(launches) estimate_cells(launches, study$metrics, unequal, released)
  used <- estimate_with_sustained(matched, estimate, study)
  measured <- used$estimates
  estimates <- mark_headlines(bind_rows(measured, absent_cells(study, measured)), study$benchmarks) |>
    without_other_work(study$runs)
  list(facts = facts, matched = used$matched, estimates = estimates)
}

analyse_part <- function(study) {
  found <- estimate_study(study)
  matched <- found$matched
  estimates <- found$estimates
  baseline <- study$settings$baseline
  confounders <- find_confounders(found$facts, baseline)
  confounders <- bind_rows(confounders, process_confounders(study$differences, baseline, confounders))
  judged <- judge_study(estimates, study$settings)
  single <- compare_cells(judged$single, confounders, study)
  pooled <- compare_pooled(judged$pooled, judged, confounders, study)
  pairs <- block_ratios(matched, estimates, study)
  list(
    comparisons = single[table_columns$comparisons],
    summary = pooled[table_columns$summary],
    first_rounds = compare_pooled(judged$first_rounds, judged, confounders, study)[table_columns$summary],
    varied = varied_settings(study$manifest),
    pairs = select(pairs, -id),
    diagnostics = diagnose(single, pooled, pairs, matched, study$settings),
    totals = arrange(total_times(estimates), match(runtime, study$runtimes))
  )
}

analyse <- function(study) {
  parts <- study_parts(study)
  if (length(parts) == 1) analyse_part(study) else join_parts(map(parts, analyse_part), parts, study)
}

# One row for each benchmark that [sweep.vary] made, and a column for each setting.
varied_settings <- function(manifest) {
  rows <- imap(as.list(manifest[["varied"]]), \(settings, name) as_tibble(c(benchmark = name, settings)))
  bind_rows(tibble(benchmark = character()), unname(rows))
}

write_analysis <- function(analysis, dir) {
  for (name in c("comparisons", "summary")) {
    table <- left_join(analysis[[name]], analysis$varied, by = "benchmark")
    write_study_table(table, file.path(dir, paste0(name, ".csv")))
  }
  invisible(analysis)
}
