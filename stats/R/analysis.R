# Runs the whole analysis of a study from read_study().

in_study_order <- function(table, study) {
  arrange(
    table,
    match(benchmark, study$benchmarks$benchmark),
    across(any_of(cell_columns[-1])),
    match(metric, study$metrics$metric),
    metric,
    match(runtime, study$runtimes),
    across(any_of("block"))
  )
}

add_names <- function(table, study) {
  table$baseline <- rep(study$settings$baseline, nrow(table))
  table$unit <- study$metrics$unit[match(table$metric, study$metrics$metric)]
  in_study_order(table, study)
}

judge_cells <- function(estimates, settings) {
  allow_for_stalls(
    estimates,
    filter(estimates, metric == "elapsed_s"),
    c(cell_columns, "runtime"),
    settings
  ) |>
    judge(settings)
}

judge_pooled <- function(estimates, settings) {
  run_times <- pool_cells(mutate(estimates, headline = metric == "elapsed_s"))
  allow_for_stalls(pool_cells(estimates), run_times, c("benchmark", "runtime"), settings) |>
    judge(settings)
}

compare_cells <- function(estimates, confounders, study) {
  settings <- study$settings
  cells <- judge_cells(estimates, settings) |>
    mutate(p_worse_welch = pt(welch_t, pmin(welch_df, settings$max_df), lower.tail = FALSE)) |>
    add_confounders(confounders, c(cell_columns, "runtime")) |>
    add_names(study)
  mutate(cells, note = comparison_notes(cells, study), blocks_needed = more_blocks(cells, settings))
}

compare_pooled <- function(estimates, single, confounders, study) {
  settings <- study$settings
  counts <- filter(single, headline) |>
    summarise(
      cells_slower = sum(verdict == "slower"),
      cells_faster = sum(verdict == "faster"),
      .by = c(benchmark, runtime)
    )
  pooled <- judge_pooled(estimates, settings) |>
    left_join(counts, by = c("benchmark", "runtime")) |>
    add_confounders(confounders, c("benchmark", "runtime")) |>
    add_names(study)
  mutate(
    pooled,
    note = summary_notes(pooled, settings),
    blocks_needed = more_blocks(pooled, settings, pooled$cells),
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
    select(-to_trimmed, -to_total, -within, -with_control) |>
    in_study_order(study)
}

estimate_study <- function(study) {
  baseline <- study$settings$baseline
  facts <- recorded_facts(study)
  matched <- match_launches(study$measurements, baseline)
  if (nrow(study$rounds) > 0) {
    matched <- with_rounds(matched, study$rounds, study$metrics, study$settings$control)
  }
  measured <- estimate_cells(matched, study$metrics, unequal_work(facts, baseline))
  estimates <- mark_headlines(bind_rows(measured, absent_cells(study, measured)), study$benchmarks)
  list(facts = facts, matched = matched, estimates = estimates)
}

analyse_part <- function(study) {
  found <- estimate_study(study)
  matched <- found$matched
  estimates <- found$estimates
  baseline <- study$settings$baseline
  confounders <- find_confounders(found$facts, baseline)
  confounders <- bind_rows(confounders, process_confounders(study$differences, baseline, confounders))
  single <- compare_cells(estimates, confounders, study)
  pooled <- compare_pooled(estimates, single, confounders, study)
  pairs <- block_ratios(matched, estimates, study)
  list(
    comparisons = single[comparison_columns],
    summary = pooled[summary_columns],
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
