# Decides which cells need more blocks. The rule uses the width of an interval and never a p-value.

# A study that stops when the variance happens to look small underestimates it. To keep false verdicts within
# alpha, it starts with this many blocks and never uses more degrees of freedom than they give.
first_stage_blocks <- 10

# `launched` has one row for each launch, with its cell and block, because failed blocks also count towards
# max_repetitions. ?imprecise_cells describes the result.
wide_cells <- function(estimates, launched, settings) {
  wide <- estimates |>
    filter(headline, paired, problem %in% c("", "one_launch")) |>
    mutate(se = if_else(rounds > 0, pmax(se, total_se, rounds_se), se)) |>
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
  bind_rows(map(study_parts(study), function(part) {
    launched <- mutate(bind_rows(part$measurements[columns], part$plan[columns]), block = block - part$offset)
    mutate(wide_cells(estimate_study(part)$estimates, launched, study$settings), offset = part$offset)
  }))
}
