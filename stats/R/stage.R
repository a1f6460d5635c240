# Plans the next stage of a study, from its results so far and what each cell costs.

# The rounds that each row of `pooled` lacks for a bound on total time at the end of the budget, where that
# bound may be what settles it.
missing_rounds <- function(pooled, settings) {
  matters <- pooled$verdict == "inconclusive" & !is.na(pooled$rounds_needed) &
    abs(pooled$estimate) < log1p(settings$margin) + pooled$se & !settings$released_method
  if_else(matters, pmax(0, rounds_for_bound(settings$alpha, pooled$next_share) - pooled$rounds), 0)
}

# Too few rounds settle nothing, and jobs leave out their last blocks, so a plan needs a good many more.
rounds_reserve <- 1.6

# `pooled` comes from judge_pooled(). Few blocks say little about a variance, so a benchmark's runtimes share
# theirs. A row that only a single cell holds back is not `open`, since blocks of the others would not help.
open_rows <- function(pooled, cells, settings) {
  benchmarks <- unique(cells$benchmark)
  costs <- summarise(
    cells,
    used = sum(used), per_round = sum(weight * block_s) / sum(rounds - 1), .by = benchmark
  )
  rows <- inner_join(filter(pooled, !is.na(se)), costs, by = "benchmark")
  rows$total_se <- se_if_true(rows, log1p(settings$margin))
  # Blocks that run whole bring no rounds, and in time do away with the need for them.
  rows$missing <- if_else(is.finite(rows$per_round), missing_rounds(rows, settings), 0)
  if (settings$released_method) rows <- mutate(rows, upper_estimate = estimate, total_se = se)
  mutate(rows, across(c(se, total_se), \(own) sqrt((own^2 + mean(own^2)) / 2)), .by = benchmark) |>
    transmute(
      benchmark, runtime,
      b = match(benchmark, benchmarks), estimate, se, df, level = settings$alpha * next_share,
      total = upper_estimate, total_se,
      least_growth = if_else(missing > 0, 1 + rounds_reserve * missing * per_round / used, 0),
      open = verdict == "inconclusive" & !doubt %in% doubts_of_cells,
      awaits_cell = verdict == "inconclusive" & (doubt == "suspect_cell" | sustained == "suspect")
    )
}

# Adds to `costs` the blocks and variances of each cell that can be tested, and its rounds and cost from now
# on. In rounds these are the variances of the total time, which decide a verdict.
measured_cells <- function(single, pooled, costs, settings) {
  keys <- c("benchmark", "nodes", "ppn", "threads", "size")
  suspects <- bind_rows(suspect_cells(single, pooled, settings), filter(single, sustained == "suspect"))
  suspects <- mutate(distinct(suspects[keys]), is_suspect = TRUE)
  lacking <- pooled$benchmark[missing_rounds(pooled, settings) > 0]
  filter(single, headline, problem == "") |>
    mutate(
      se = if_else(rounds > 0, pmax(se, total_se), se),
      within = if_else(rounds > 1, rounds_se^2 * n, within)
    ) |>
    summarise(variance = mean(se^2 * n), within = mean(within), n = max(0L, n), .by = all_of(keys)) |>
    inner_join(costs, by = keys) |>
    left_join(suspects, by = keys) |>
    mutate(
      is_suspect = coalesce(is_suspect, FALSE),
      used = n * weight * (start_s + rounds * round_s),
      best = best_rounds(rounds - 1, n, variance, within, start_s, round_s, benchmark %in% lacking),
      rounds = if_else(fixed, rounds, 1 + best),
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

# The last stage plans this part more than fits, since its jobs leave out the blocks for which they have no
# time.
spare_part <- 0.2

stage_blocks <- function(cells, rows, used, left, last, settings) {
  cost <- cells$weight * cells$block_s
  blocks <- follow_up_blocks(cells, left / (1 + any(rows$open)) / (2 - last), last)
  amounts <- share_out(rows, used, (left - sum(blocks * cost)) * (1 + spare_part * last), last, settings)
  for (b in which(amounts > 0)) {
    own <- cells$b == b
    blocks[own] <- blocks[own] +
      further_blocks((cells$n + blocks)[own], cells$variance[own], cost[own], amounts[b])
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

next_stage <- function(study, costs, left = Inf, spent = 0, looks = 0, stage_cost = 0) {
  estimates <- study_estimates(study)
  single <- judge_cells(estimates, study$settings)
  costs <- with_followed_cells(costs, single)
  if (!is.null(study$settings$precision)) {
    return(precision_stage(study, costs, left - stage_cost))
  }
  pooled <- judge_pooled(estimates, single, study$settings)
  cells <- measured_cells(single, pooled, costs, study$settings)
  benchmarks <- unique(cells$benchmark)
  cells$b <- match(cells$benchmark, benchmarks)
  rows <- open_rows(pooled, cells, study$settings)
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
    cells = cells[intersect(c("cell", "benchmark", "blocks", "rounds", "block_s", "followed"), names(cells))],
    verdicts = transmute(rows, benchmark, runtime, open = open | awaits_cell, chance = ahead$chance),
    is_last = last, further_cost = ahead$cost + follow_up,
    to_settle = cost_to_settle(rows, used, settings) + follow_up
  )
}
