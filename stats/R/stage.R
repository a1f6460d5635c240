# Plans the next stage of a study with a budget, from its results so far and what each cell costs.

# `pooled` comes from judge(). Few blocks say little about a variance, so a benchmark's runtimes share theirs.
open_rows <- function(pooled, benchmarks, settings) {
  filter(pooled, !is.na(se), benchmark %in% benchmarks) |>
    mutate(se = sqrt((se^2 + mean(se^2)) / 2), .by = benchmark) |>
    transmute(
      benchmark, runtime,
      b = match(benchmark, benchmarks), estimate, se, df, level = settings$alpha * next_share,
      open = verdict == "inconclusive"
    )
}

# Adds to `costs` the blocks and variances of each cell that can be tested, and its rounds and cost from now
# on.
measured_cells <- function(estimates, costs) {
  keys <- c("benchmark", "nodes", "ppn", "threads", "size")
  filter(estimates, headline, problem == "") |>
    summarise(variance = mean(se^2 * n), within = mean(within), n = max(0L, n), .by = all_of(keys)) |>
    inner_join(costs, by = keys) |>
    mutate(
      used = n * weight * (start_s + rounds * round_s),
      rounds = if_else(fixed, rounds, 1 + best_rounds(rounds - 1, n, variance, within, start_s, round_s)),
      block_s = start_s + rounds * round_s,
      # A few blocks can agree by chance, but no block is more precise than its rounds allow.
      variance = pmax(variance, within, na.rm = TRUE)
    )
}

# The last stage plans a little more than fits, since its jobs leave out the blocks for which they have no
# time.
stage_blocks <- function(cells, rows, used, left, last, settings) {
  amounts <- share_out(rows, used, left * (1 + 0.2 * last), last, settings)
  blocks <- numeric(length(cells$b))
  for (b in which(amounts > 0)) {
    own <- cells$b == b
    blocks[own] <- further_blocks(
      cells$n[own], cells$variance[own], (cells$weight * cells$block_s)[own], amounts[b]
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
  pooled <- judge_pooled(estimates, study$settings)
  cells <- measured_cells(estimates, costs)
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
  list(
    cells = cells[intersect(c("cell", "benchmark", "blocks", "rounds", "block_s"), names(cells))],
    verdicts = mutate(rows[c("benchmark", "runtime", "open")], chance = ahead$chance),
    is_last = last, further_cost = ahead$cost, to_settle = cost_to_settle(rows, used, settings)
  )
}
