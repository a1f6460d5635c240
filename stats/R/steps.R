# Finds the lasting steps in one overhead that was measured on many days.

longest_episode <- 30 # A longer one is found by its two ends, one at a time.
fewest_for_swing <- 6

# The variance that the days add to the studies' own, from the differences of neighbours. Their median is
# not moved by a few steps.
measured_day_variance <- function(y, se) {
  if (length(y) < fewest_for_swing) NA_real_ else max(0, mad(diff(y), 0)^2 / 2 - median(se^2))
}

# Tests the days in (from, to] against the rest, for every split into an earlier and a later part, and for
# every episode in between. Returns the cuts of the clearest, if `p_of` finds it significant.
clearest_cuts <- function(y, weight, p_of, alpha) {
  n <- length(y)
  from <- rep(seq_len(n - 1), each = min(n, longest_episode))
  to <- from + seq_len(min(n, longest_episode))
  from <- c(seq_len(n - 1), from[to < n])
  to <- c(rep(n, n - 1), to[to < n])
  weights <- cumsum(weight)
  sums <- cumsum(weight * y)
  inner <- weights[to] - weights[from]
  inner_sum <- sums[to] - sums[from]
  z <- (inner_sum / inner - (sums[n] - inner_sum) / (weights[n] - inner)) /
    sqrt(1 / inner + 1 / (weights[n] - inner))
  significant <- p_of(z, to < n) < alpha
  best <- which.max(abs(z) * significant)
  if (any(significant)) setdiff(c(from[best], to[best]), n)
}

# Returns a row for each step: `at`, the first day after it, the levels `before` and `after`, `se` and
# `p_adjusted`. Bonferroni's correction covers every place that was tried, in each of `family` series.
find_steps <- function(y, se, df, least_variance, family, alpha) {
  n <- length(y)
  measured <- coalesce(measured_day_variance(y, se), 0)
  # A study that looks quiet by chance must not get more weight than a typical one.
  own <- pmax(se^2, median(se^2))
  of_days <- max(least_variance, measured)
  weight <- 1 / (own + of_days)
  df <- if (measured > least_variance) n / 2 else sum(df) * (1 + of_days / median(own))^2
  p_of <- function(z, is_episode = FALSE) {
    tried <- (n - 1) * (1 + (n > 2)) * if_else(is_episode, min(n / 2, longest_episode), 1)
    pmin(1, 2 * pt(-abs(z), df) * tried * family)
  }
  cuts_in <- function(first, last) {
    cuts <- if (last > first) first - 1 + clearest_cuts(y[first:last], weight[first:last], p_of, alpha)
    if (length(cuts) > 0) c(cuts, unlist(map2(c(first, cuts + 1), c(cuts, last), cuts_in)))
  }
  cuts <- sort(cuts_in(1, n))
  repeat {
    part <- findInterval(seq_len(n) - 1, cuts) + 1
    weights <- c(rowsum(weight, part))
    level <- c(rowsum(weight * y, part)) / weights
    step_se <- sqrt(1 / head(weights, -1) + 1 / weights[-1])
    p <- p_of(diff(level) / step_se)
    if (all(p < alpha)) break
    cuts <- cuts[-which.max(p)]
  }
  list(
    level = level[part], measured = measured_day_variance(y, se),
    steps = list(at = cuts + 1, before = head(level, -1), after = level[-1], se = step_se, p_adjusted = p)
  )
}
