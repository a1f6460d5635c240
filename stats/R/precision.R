# Decides which cells need more blocks. The rule uses the width of an interval and never a p-value.

# A study that stops when the variance happens to look small underestimates it. To keep false verdicts within
# alpha, it starts with this many blocks and never uses more degrees of freedom than they give.
first_stage_blocks <- 10

# `launched` has one row for each launch, with its cell and block, because failed blocks also count towards
# max_repetitions. Returns the total `blocks` that each wide cell should have next.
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

# The cells that are less precise than asked, with the further `blocks` that each may have. The blocks of each
# addition, which follow its `offset`, are counted apart.
imprecise_cells <- function(study) {
  columns <- c(cell_columns, "block")
  bind_rows(map(study_parts(study), function(part) {
    launched <- distinct(bind_rows(part$measurements[columns], part$plan[columns])) |>
      summarise(block = sum(!is.na(block)), .by = all_of(cell_columns))
    wide_cells(estimate_study(part)$estimates, launched, study$settings) |>
      inner_join(launched, by = cell_columns) |>
      mutate(blocks = pmax(0, blocks - block), offset = part$offset)
  }))
}

# The next stage of a study with `precision`, as ?next_stage describes it. Its blocks may cost `amount`.
precision_stage <- function(study, costs, amount) {
  keys <- c("benchmark", "nodes", "ppn", "threads", "size")
  wide <- inner_join(costs, imprecise_cells(study)[c(keys, "offset", "blocks")], by = keys)
  # A budget gives a cell the same number of blocks in every addition.
  if (!is.null(study$settings$spending)) {
    wide <- mutate(slice_max(wide, blocks, by = cell, with_ties = FALSE), offset = 0)
  }
  wide <- mutate(wide, block_s = start_s + rounds * round_s)
  cost <- sum(wide$blocks * wide$weight * wide$block_s)
  is_last <- cost > amount
  part <- if (is_last) min(1, max(0, amount) * (1 + spare_part) / max(cost, 1e-9)) else 1
  cells <- mutate(wide, blocks = ceiling(blocks * part))
  list(
    cells = cells[c("cell", "benchmark", "offset", "blocks", "rounds", "block_s", "followed")],
    is_last = is_last, further_cost = cost,
    imprecise = I(unique(wide$cell[wide$blocks > 0])), capped = I(unique(wide$cell[wide$blocks == 0]))
  )
}
