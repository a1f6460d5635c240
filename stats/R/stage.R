# Plans the next stage of a study with a budget, from its results so far and what each cell costs.

# `pooled` comes from judge_pooled(). Few blocks say little about a variance, so a benchmark's runtimes share
# theirs. A row that only a single cell holds back is not `open`, since blocks of the others would not help.
open_rows <- function(pooled, benchmarks, settings) {
  rows <- filter(pooled, !is.na(se), benchmark %in% benchmarks)
  rows$total_se <- se_if_true(rows, log1p(settings$margin))
  if (settings$released_method) rows <- mutate(rows, upper_estimate = estimate, total_se = se, rounds = 0)
  mutate(rows, across(c(se, total_se), \(own) sqrt((own^2 + mean(own^2)) / 2)), .by = benchmark) |>
    transmute(
      benchmark, runtime,
      b = match(benchmark, benchmarks), estimate, se, df, level = settings$alpha * next_share,
      total = upper_estimate, total_se,
      least_growth = if_else(rounds > 0, rounds_for_bound(settings$alpha, share) / rounds, 0),
      open = verdict == "inconclusive" & !doubt %in% c("slower_cell", "suspect_cell"),
      awaits_cell = verdict == "inconclusive" & doubt == "suspect_cell"
    )
}

# Adds to `costs` the blocks and variances of each cell that can be tested, and its rounds and cost from now
# on. In rounds these are the variances of the total time, which decide a verdict. `is_suspect` marks the cells
# among `suspects`.
measured_cells <- function(estimates, costs, suspects) {
  keys <- c("benchmark", "nodes", "ppn", "threads", "size")
  filter(estimates, headline, problem == "") |>
    mutate(
      se = if_else(rounds > 0, pmax(se, total_se), se),
      within = if_else(rounds > 1, rounds_se^2 * n, within)
    ) |>
    summarise(variance = mean(se^2 * n), within = mean(within), n = max(0L, n), .by = all_of(keys)) |>
    inner_join(costs, by = keys) |>
    left_join(mutate(distinct(suspects[keys]), is_suspect = TRUE), by = keys) |>
    mutate(
      is_suspect = coalesce(is_suspect, FALSE),
      used = n * weight * (start_s + rounds * round_s),
      rounds = if_else(fixed, rounds, 1 + best_rounds(rounds - 1, n, variance, within, start_s, round_s)),
      block_s = start_s + rounds * round_s,
      # A few blocks can agree by chance, but no block is more precise than its rounds allow.
      variance = pmax(variance, within, na.rm = TRUE)
    )
}

# A suspect cell gets twice the blocks that it has, or four times in the last stage, as far as `amount` goes.
follow_up_blocks <- function(cells, amount, last) {
  wanted <- cells$is_suspect * cells$n * if (last) 4 else 2
  cost <- sum(wanted * cells$weight * cells$block_s)
  ceiling(wanted * max(0, min(1, amount / max(cost, 1e-9))))
}

# The last stage plans a little more than fits, since its jobs leave out the blocks for which they have no
# time.
stage_blocks <- function(cells, rows, used, left, last, settings) {
  blocks <- follow_up_blocks(cells, left / (1 + any(rows$open)) / (2 - last), last)
  left <- left - sum(blocks * cells$weight * cells$block_s)
  amounts <- share_out(rows, used, left * (1 + 0.2 * last), last, settings)
  for (b in which(amounts > 0)) {
    own <- cells$b == b
    blocks[own] <- blocks[own] + further_blocks(
      cells$n[own] + blocks[own], cells$variance[own], (cells$weight * cells$block_s)[own], amounts[b]
    )
  }
  blocks
}

# More blocks mean a further look, at which a benchmark's settled verdicts are judged again too.
cost_to_settle <- function(rows, used, settings) {
  rows <- filter(rows, b %in% b[open])
  if (nrow(rows) == 0) {
    return(0)
  }
  growth <- tapply(growth_for(rows, 0.8, rows$level, settings), rows$b, max)
  sum(used[sort(unique(rows$b))] * (growth - 1))
}

next_stage <- function(study, costs, left, spent, looks, stage_cost) {
  estimates <- study_estimates(study)
  single <- judge_cells(estimates, study$settings)
  pooled <- judge_pooled(estimates, single, study$settings)
  cells <- measured_cells(estimates, costs, suspect_cells(single, pooled, study$settings))
  benchmarks <- unique(cells$benchmark)
  cells$b <- match(cells$benchmark, benchmarks)
  rows <- open_rows(pooled, benchmarks, study$settings)
  settings <- c(study$settings, family = max(1, length(benchmarks)))
  used <- group_sums(cells$used, cells$b, length(benchmarks))
  last <- is_last_stage(left, spent, looks + 1, stage_cost)
  cells$blocks <- stage_blocks(as.list(cells), as.list(rows), used, left - stage_cost, last, settings)
  ahead <- list(cost = 0, chance = as.numeric(!rows$open))
  if (looks == 0 && any(cells$blocks > 0)) {
    set.seed(1)
    ahead <- forecast(as.list(rows), used, left, spent, looks, stage_cost, settings)
  }
  follow_up <- sum(2 * cells$used[cells$is_suspect])
  list(
    cells = cells[intersect(c("cell", "benchmark", "blocks", "rounds", "block_s"), names(cells))],
    verdicts = transmute(rows, benchmark, runtime, open = open | awaits_cell, chance = ahead$chance),
    is_last = last, further_cost = ahead$cost + follow_up,
    to_settle = cost_to_settle(rows, used, settings) + follow_up
  )
}
