# The whole analysis of a study from read_study().

result_columns <- c(
  "metric", "runtime", "baseline", "n", "baseline_mean", "runtime_mean", "overhead_pct", "ci_low_pct",
  "ci_high_pct", "p_worse", "p_worse_welch", "p_adjusted", "p_equivalent", "p_noninferior", "verdict",
  "confounders"
)
comparison_columns <- c(
  setdiff(cell_columns, "ranks"), result_columns,
  "ranks", "unit", "note", "blocks_needed", "paired", "headline"
)
summary_columns <- c(
  "benchmark", setdiff(result_columns, "p_worse_welch"),
  "unit", "note", "blocks_needed", "paired", "cells", "cells_slower", "cells_faster", "control", "alpha",
  "margin"
)

in_study_order <- function(table, study) {
  arrange(
    table,
    match(benchmark, study$benchmarks$benchmark), across(any_of(cell_columns[-1])),
    match(metric, study$metrics$metric), metric, match(runtime, study$runtimes), across(any_of("block"))
  )
}

add_names <- function(table, study) {
  table$baseline <- rep(study$settings$baseline, nrow(table))
  table$unit <- study$metrics$unit[match(table$metric, study$metrics$metric)]
  in_study_order(table, study)
}

compare_cells <- function(estimates, confounders, study) {
  settings <- study$settings
  cells <- judge(estimates, settings) |>
    mutate(p_worse_welch = pt(welch_t, pmin(welch_df, settings$max_df), lower.tail = FALSE)) |>
    add_confounders(confounders, c(cell_columns, "runtime")) |>
    add_names(study)
  mutate(cells, note = comparison_notes(cells, study), blocks_needed = more_blocks(cells, settings))
}

compare_pooled <- function(estimates, single, confounders, study) {
  settings <- study$settings
  counts <- filter(single, headline) |>
    summarise(
      cells_slower = sum(verdict == "slower"), cells_faster = sum(verdict == "faster"),
      .by = c(benchmark, runtime)
    )
  pooled <- judge(pool_cells(estimates), settings) |>
    left_join(counts, by = c("benchmark", "runtime")) |>
    add_confounders(confounders, c("benchmark", "runtime")) |>
    add_names(study)
  mutate(
    pooled,
    note = summary_notes(pooled, settings), blocks_needed = more_blocks(pooled, settings, pooled$cells),
    control = runtime %in% settings$control, alpha = settings$alpha, margin = settings$margin
  )
}

block_ratios <- function(matched, estimates, study) {
  filter(estimates, !is.na(estimate)) |>
    select(id, all_of(cell_columns), metric, runtime, headline) |>
    inner_join(matched$pairs, by = "id", multiple = "all") |>
    mutate(
      started = study$runs$started[match(run_id, study$runs$run_id)],
      d = worse_sign(metric, study$metrics) * log(value / baseline_value)
    ) |>
    in_study_order(study)
}

# Returns a list of tibbles in study order. Text is "" and a number is NA where there is none; see `note`.
#
# comparisons: a row per cell, metric and runtime but the baseline (`comparison_columns`)
#   n                           blocks that have both sides; unpaired, the runtime's launches
#   baseline_mean, runtime_mean arithmetic means of the launches used, in `unit`
#   overhead_pct, ci_*_pct      extra time for the same work, and its 95% interval
#   p_worse, p_worse_welch      one-sided: on log ratios, and Welch's on raw values
#   p_adjusted                  two-sided, by Holm; significant below alpha / 2
#   p_equivalent, p_noninferior TOST, and its upper half
#   verdict                     one of `verdict_levels`, as text
#   confounders                 "BLAS: the runtime's vs the baseline's", joined by "; "
#   blocks_needed               further blocks, for an inconclusive result that has an interval
#   paired, headline            logical; `headline` marks the metric that is pooled
# summary: a row per benchmark and runtime (`summary_columns`), with the like columns, but
#   n counts the blocks of all pooled `cells`; the means are geometric; blocks_needed is per cell;
#   cells_slower and cells_faster count single verdicts on the headline metric; `control` is logical;
#   alpha and margin are those that the verdicts used
# pairs: a row per block, metric and runtime
#   cell, metric, runtime, headline, block, run_id, value, baseline_run_id, baseline_value, started, d
# diagnostics: a row per benchmark and runtime
#   metric, n; drift_rho, drift_p (d against run order); baseline_drift_rho, baseline_drift_p (the
#   baseline's own values against run order); normality_p; rank_p beside t_p (two-sided, uncorrected); note
# totals: a row per runtime, over the cells whose elapsed_s compares
#   cells, baseline_total_s, runtime_total_s, ratio, overhead_pct
analyse <- function(study) {
  baseline <- study$settings$baseline
  facts <- recorded_facts(study)
  confounders <- find_confounders(facts, baseline)
  matched <- match_launches(study$measurements, baseline)
  measured <- estimate_cells(matched, study$metrics, unequal_work(facts, baseline))
  estimates <- mark_headlines(bind_rows(measured, absent_cells(study, measured)), study$benchmarks)
  single <- compare_cells(estimates, confounders, study)
  pooled <- compare_pooled(estimates, single, confounders, study)
  pairs <- block_ratios(matched, estimates, study)
  list(
    comparisons = single[comparison_columns],
    summary = pooled[summary_columns],
    pairs = select(pairs, -id),
    diagnostics = diagnose(single, pooled, pairs, matched, study$settings),
    totals = arrange(total_times(estimates), match(runtime, study$runtimes))
  )
}

write_analysis <- function(analysis, dir) {
  write_study_table(analysis$comparisons, file.path(dir, "comparisons.csv"))
  write_study_table(analysis$summary, file.path(dir, "summary.csv"))
  invisible(analysis)
}
