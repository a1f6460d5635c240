# Divides what is left of a budget among the benchmarks and their cells. It works on plain vectors, since a
# forecast calls it hundreds of times.
#
# `rows` has a pooled result for each benchmark and runtime: b (the benchmark's number), estimate, se, df,
# level (alpha at the end of the budget) and open (not yet settled). For the bound on total time it has
# `total`, `total_se` and `least_growth`, by which its cost must grow for enough rounds. `used` is what each
# benchmark's blocks have cost.

even_part <- 0.3 # Every open benchmark gets blocks, so that none stops just because it looks settled.
most_growth <- 4
chunks <- 20

# Student's upper quantile, by the Cornish-Fisher expansion.
rough_qt <- function(p, df) {
  z <- -qnorm(p)
  z + (z^3 + z) / (4 * df) + (5 * z^5 + 16 * z^3 + 3 * z) / (96 * df^2)
}

# Where an estimate gives no verdict: between the two values, on either side of zero.
undecided_between <- function(se, df, level, settings) {
  list(
    low = pmax(0, log1p(settings$margin) - rough_qt(level, df) * se),
    high = rough_qt(level / 4 / settings$family, df) * se
  )
}

# The chance of a verdict once the data have grown by the factor `growth`, which is a matrix with a row for
# each row.
chance_of_verdict <- function(rows, growth, level, settings) {
  se <- rows$se / sqrt(growth)
  spread <- sqrt(rows$se^2 - se^2 + (se / 3)^2) # The last term stands for the error of the standard error.
  gap <- undecided_between(se, (rows$df + 1) * growth - 1, level, settings)
  below <- function(size) pnorm(size, rows$estimate, spread) - pnorm(-size, rows$estimate, spread)
  different <- 1 - below(pmax(gap$low, gap$high))
  equivalent <- below(gap$low) * chance_of_bound(rows, growth, level, settings)
  matrix(different + equivalent, length(rows$se))
}

# The chance that the total time is then bounded within the margin. Further rounds are expected to be like
# the typical one, so they thin out a hiccup.
chance_of_bound <- function(rows, growth, level, settings) {
  se <- rows$total_se / sqrt(growth)
  expected <- rows$estimate + (rows$total - rows$estimate) / growth
  highest <- log1p(settings$margin) - rough_qt(level, (rows$df + 1) * growth - 1) * se
  (growth >= rows$least_growth) * pnorm(highest, expected, se * sqrt(1 - 1 / growth + 1 / 9))
}

# The least growth at which each row has this chance.
growth_for <- function(rows, chance, level, settings) {
  steps <- 1.5^(1:24)
  enough <- chance_of_verdict(rows, outer(rep(1, length(rows$se)), steps), level, settings) >= chance
  steps[pmin(length(steps), 1 + rowSums(!enough))]
}

# Hands out the chunks one run at a time, each to the benchmark where they are expected to settle the most
# verdicts.
best_chunks <- function(verdicts) {
  given <- integer(nrow(verdicts))
  while ((left <- chunks - sum(given)) > 0) {
    gain <- vapply(seq_along(given), \(b) {
      (verdicts[b, given[b] + 1 + seq_len(left)] - verdicts[b, given[b] + 1]) / seq_len(left)
    }, numeric(left))
    best <- arrayInd(which.max(gain), c(left, length(given)))
    given[best[2]] <- given[best[2]] + best[1]
  }
  given
}

# A further look is not worth the cost of its jobs once those take a tenth of what is left.
is_last_stage <- function(left, spent, looks, stage_cost) {
  looks >= early_looks || left < 0.75 * spent || left < 10 * stage_cost
}

# Returns the amount for each benchmark in the next stage. No benchmark gets more than it is likely to need.
share_out <- function(rows, used, left, last, settings) {
  rows <- lapply(rows, `[`, rows$open)
  open <- sort(unique(rows$b))
  amounts <- numeric(length(used))
  if (length(open) == 0 || left <= 0) {
    return(amounts)
  }
  even <- even_part * left / length(open)
  chunk <- (1 - even_part) * left / chunks
  growth <- 1 + outer(1 / used[rows$b], even + chunk * 0:chunks)
  wanted <- even + chunk * best_chunks(rowsum(chance_of_verdict(rows, growth, rows$level, settings), rows$b))
  needed <- if (last) {
    growth_for(rows, 0.99, rows$level, settings)
  } else {
    pmin(1 + most_growth, growth_for(rows, 0.9, rows$level * early_part / final_part, settings))
  }
  amounts[open] <- pmin(wanted / (2 - last), used[open] * (tapply(needed, rows$b, max) - 1))
  amounts
}

# The further blocks of a benchmark's cells, by Neyman's rule. The variances are drawn towards their mean,
# since a cell that got no more blocks for looking quiet would go on looking so.
further_blocks <- function(n, variance, cost, amount) {
  ideal <- sqrt((variance + mean(variance) + 1e-12) / cost)
  more <- function(scale) pmax(0, round(scale * ideal) - n)
  range <- c(0, 2 * (amount / min(cost) + max(n) + 1) / min(ideal))
  for (step in 1:30) range[1 + (sum(more(mean(range)) * cost) > amount)] <- mean(range)
  below <- more(range[1])
  above <- more(range[2])
  if (amount > 0 && (sum(below) == 0 || sum((above + below) * cost) / 2 < amount)) above else below
}

# The rounds after the first that give the least variance for the cost. `within` is the rounds' part of a
# block's `variance`. Both are rough, and blocks count equally, so the number changes by a factor of two at
# most.
# While a cell has few `blocks`, more of those also add degrees of freedom, so they stay short.
# A cell that `lacks_rounds` for the bound on total time gets the most.
best_rounds <- function(rounds, blocks, variance, within, start_cost, round_cost, lacks_rounds = FALSE) {
  of_launches <- (pmax(variance - within, 0) + within / 2) / 2
  best <- sqrt(rounds * within / of_launches * (start_cost + round_cost) / round_cost)
  cheap <- pmin(3, floor(1.5 * start_cost / round_cost)) # Three rounds are the fewest that can be trimmed.
  most <- pmin(rounds * if_else(blocks < 6 & !lacks_rounds, 1.25, 2), 199)
  best[lacks_rounds] <- Inf
  round(pmax(pmin(coalesce(best, rounds), most), rounds / 2, pmin(rounds, 4), cheap))
}

# Plays the rest of the budget through with true overheads drawn around the estimates. `stage_cost` is what
# starting a stage's jobs costs. Returns the median further `cost`, and each row's `chance` of a verdict.
forecast <- function(rows, used, left, spent, looks, stage_cost, settings, draws = 200) {
  settled <- function(rows, level) {
    gap <- undecided_between(rows$se, rows$df, level, settings)
    bound <- rows$total + rough_qt(level, rows$df) * rows$total_se
    is_bounded <- bound < log1p(settings$margin) & rows$least_growth <= 1
    if_else(abs(rows$estimate) < gap$low, is_bounded, abs(rows$estimate) > gap$high)
  }
  play <- function(rows, used, left, spent, looks) {
    truth <- rnorm(length(rows$se), rows$estimate, rows$se)
    repeat {
      last <- is_last_stage(left, spent, looks <- looks + 1, stage_cost)
      amounts <- share_out(rows, used, left - stage_cost, last, settings)
      growth <- 1 + (amounts / used)[rows$b]
      added <- rnorm(length(truth), truth * (growth - 1), rows$se * sqrt(growth - 1))
      hiccups <- rnorm(length(truth), sd = sqrt(pmax(0, rows$total_se^2 - rows$se^2) * (growth - 1)))
      rows$estimate <- (rows$estimate + added) / growth
      rows$total <- (rows$total + added + hiccups) / growth
      rows$total_se <- rows$total_se / sqrt(growth)
      rows$least_growth <- rows$least_growth / growth
      rows$se <- rows$se / sqrt(growth)
      rows$df <- (rows$df + 1) * growth - 1
      rows$open <- rows$open & !settled(rows, rows$level * early_part / final_part)
      cost <- sum(amounts) + stage_cost * any(amounts > 0)
      used <- used + amounts
      left <- left - cost
      spent <- spent + cost
      if (last || cost == 0) {
        return(c(spent, !rows$open | settled(rows, rows$level)))
      }
    }
  }
  outcomes <- replicate(draws, play(rows, used, left, spent, looks))
  list(cost = median(outcomes[1, ]) - spent, chance = rowMeans(outcomes[-1, , drop = FALSE]))
}
