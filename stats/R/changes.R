# Tests how each runtime's overhead has changed between two studies.

# A runtime's other metrics and its single cells are many, and get this part of alpha.
minor_part <- 0.1

change_results <- c(
  "metric",
  "runtime",
  "change_pct",
  "ci_low_pct",
  "ci_high_pct",
  "verdict",
  "old_overhead_pct",
  "new_overhead_pct",
  "swing_pct",
  "p_adjusted",
  "p_equivalent",
  "role",
  "paired",
  "headline",
  "counts"
)

# One row for each cell, metric and runtime of which both studies have an estimate.
cell_changes <- function(new, old) {
  keys <- c(cell_columns, "metric", "runtime")
  new <- semi_join(filter(new, !is.na(estimate)), filter(old, !is.na(estimate)), by = keys)
  old <- left_join(new[keys], old, by = keys)
  # A runtime that stalls in one study is judged by its total time in both.
  totals <- new$stalls | old$stalls
  new <- with_totals(new, totals)
  old <- with_totals(old, totals)
  tibble(
    new[c(keys, "headline")],
    one_launch = new$one_launch | old$one_launch,
    totals,
    may_stall = !totals & (new$may_stall | old$may_stall),
    before = old$estimate,
    after = new$estimate,
    estimate = after - before,
    se = sqrt(new$se^2 + old$se^2),
    df = se^4 / (new$se^4 / new$df + old$se^4 / old$df)
  )
}

# `main` rows share alpha, for each runtime. Benjamini and Hochberg's rule keeps the chance of any false
# verdict on an unchanged runtime, and loses little where one change shows in all its benchmarks.
judge_changes <- function(rows, settings, swing) {
  bound <- log1p(settings$margin)
  mutate(
    rows,
    of_days = 2 * day_variance(metric, swing),
    spread = sqrt(se^2 + of_days),
    p_different = 2 * pt(-abs(estimate) / spread, df * (spread / se)^4),
    p_equivalent = pt((abs(estimate) - bound) / se, df)
  ) |>
    mutate(p_adjusted = p.adjust(p_different, "BH"), .by = c(runtime, main)) |>
    mutate(
      p_adjusted = pmin(1, p_adjusted / if_else(main, 1, minor_part)),
      change_pct = as_percent(estimate),
      ci_low_pct = as_percent(estimate - qt(0.975, df) * se),
      ci_high_pct = as_percent(estimate + qt(0.975, df) * se),
      swing_pct = as_percent(qnorm(0.975) * sqrt(of_days)),
      verdict = case_when(
        p_equivalent < settings$alpha & !may_stall ~ "equivalent",
        p_adjusted < settings$alpha & estimate > 0 ~ "slower",
        p_adjusted < settings$alpha ~ "faster",
        .default = "inconclusive"
      )
    )
}

change_notes <- function(rows) {
  differs <- rows$verdict == "inconclusive" & sign(rows$ci_low_pct) == sign(rows$ci_high_pct)
  join_notes(
    note_if(!rows$paired, "unpaired across allocations, so it includes the machine's drift"),
    note_if(is.na(rows$se), "no test: a study has only one block or launch, or no variance"),
    note_if(rows$totals, "it stalls in some rounds, so its total times are compared"),
    note_if(rows$may_stall & rows$verdict == "inconclusive", "it may stall in some rounds"),
    note_if(differs, "the two days differ, but a swing between days may explain that")
  )
}

# Lists the cells of each runtime that gave a result in one study only, or in neither. `is_lost` marks those
# that the new study set out to measure.
unmatched_cells <- function(new, old, new_study) {
  keys <- c(cell_columns, "runtime")
  measured <- \(cells) distinct(cells[!is.na(cells$estimate), keys])
  unavailable <- map_chr(new_study$manifest[["unavailable"]], "name")
  all <- distinct(bind_rows(new[keys], measured(old)))
  is_in <- \(rows) do.call(paste, all) %in% do.call(paste, rows[keys])
  mutate(
    all,
    only_in = case_when(is_in(measured(new)) ~ "new", is_in(measured(old)) ~ "old", .default = "neither"),
    is_lost = only_in != "new" & (is_in(new) | runtime %in% unavailable)
  )[!(is_in(measured(new)) & is_in(measured(old))), ]
}

compare_studies <- function(new, old, metrics = NULL, swing = NULL, differences = NULL) {
  settings <- new$settings
  swing <- first_given(swing, usual_swing)
  cells <- map(lst(new, old), cell_overheads)
  levels <- map2(lst(new, old), cells, baseline_levels)
  single <- bind_rows(cell_changes(cells$new, cells$old), cell_changes(levels$new, levels$old))
  pooled <- mean_of_cells(single, series_columns, c("before", "after", "estimate", "totals", "may_stall")) |>
    mutate(across(c(totals, may_stall), \(share) share > 0), is_pooled = TRUE)
  judged <- bind_rows(pooled, filter(single, n() > 1, .by = all_of(series_columns))) |>
    mutate(is_pooled = coalesce(is_pooled, FALSE))
  judged$counts <- is_wanted(judged, first_given(metrics, "all"))
  # A benchmark with no headline, such as an imported table, is judged by its pooled metrics.
  leads <- judged$headline | !judged$benchmark %in% judged$benchmark[judged$headline]
  judged$main <- judged$is_pooled & if (is.null(metrics) || "all" %in% metrics) leads else judged$counts
  judged <- judge_changes(judged, settings, swing) |>
    mutate(
      role = case_when(
        runtime == settings$baseline ~ "baseline",
        runtime %in% settings$control ~ "control",
        .default = "runtime"
      ),
      paired = role != "baseline",
      counts = counts & role == "runtime",
      old_overhead_pct = if_else(paired, as_percent(before), NA_real_),
      new_overhead_pct = if_else(paired, as_percent(after), NA_real_)
    ) |>
    in_study_order(new) |>
    arrange(!paired)
  judged$note <- change_notes(judged)
  judged$differences <- differences_beside(judged, differences, settings$baseline)
  list(
    changes = judged[judged$is_pooled, c("benchmark", change_results, "cells", "note", "differences")],
    cell_changes = judged[!judged$is_pooled, c(cell_columns, change_results, "note", "differences")],
    unmatched_cells = in_study_order(mutate(unmatched_cells(cells$new, cells$old, new), metric = ""), new) |>
      select(-metric),
    setup_changes = first_given(differences, no_differences),
    swing = swing
  )
}
