# Repeating until precise. The rule looks at an interval's width and never at a p-value.

# Stopping when the variance happens to look small flatters it. Starting from this many blocks, and never
# claiming more degrees of freedom than they give, keeps false verdicts within alpha.
first_stage_blocks <- 10

# The cells in which some runtime's headline interval is too wide, with the total `blocks` to have next,
# and whether they are `capped`: at max_repetitions already.
# `launched` has a row per launch, with its cell and block: blocks that failed count towards the cap.
wide_cells <- function(estimates, launched, settings) {
  wide <- estimates |>
    filter(headline, paired, problem %in% c("", "one_launch")) |>
    mutate(excess = half_width(se, df, settings) / log1p(settings$precision)) |>
    filter(is.na(excess) | excess > 1) |>
    mutate(more = pmax(1, if_else(n < first_stage_blocks, first_stage_blocks, ceiling(n * excess^2)) - n)) |>
    arrange(desc(more)) |>
    distinct(across(all_of(cell_columns)), .keep_all = TRUE)
  last <- launched[c(cell_columns, "block")] |>
    arrange(desc(block)) |>
    distinct(across(all_of(cell_columns)), .keep_all = TRUE)
  inner_join(wide, last, by = cell_columns) |>
    mutate(blocks = pmin(block + more, settings$max_repetitions), capped = blocks <= block) |>
    select(all_of(cell_columns), blocks, capped)
}

imprecise_cells <- function(study) {
  columns <- c(cell_columns, "block")
  match_launches(study$measurements, study$settings$baseline) |>
    estimate_cells(study$metrics, unequal_work(recorded_facts(study), study$settings$baseline)) |>
    mark_headlines(study$benchmarks) |>
    wide_cells(bind_rows(study$measurements[columns], study$plan[columns]), study$settings)
}
