# Bounds a runtime's total time from above. The typical round is more precise, but says nothing of stalls.

# No sample rules out stalls of any rarity. The bound covers those that come once in so many rounds, or more
# often.
stall_period <- 50
calm_chance <- 1 - 1 / stall_period

# The log ratio of the summed times, with the jackknife's variance over the blocks. `ratio` is each block's
# log ratio, and `weight` the baseline's time in it. The result has the form of group_moments().
ratio_of_sums <- function(ratio, weight, id, count) {
  own <- weight * exp(ratio)
  own_sum <- group_sums(own, id, count)
  base_sum <- group_sums(weight, id, count)
  others <- group_moments(positive_log((own_sum[id] - own) / (base_sum[id] - weight)), id, count)
  list(mean = positive_log(own_sum / base_sum), spread = others$spread * (others$n - 1)^2)
}

# How the paired rounds of each series scatter, from the power sums of round_scatter(). `squares` and `cubes`
# are central sums, in units of the runtime's mean round.
series_scatter <- function(pairs, count) {
  total <- function(x) group_sums(if_else(pairs$rounds > 0, x, 0), pairs$id, count)
  rounds <- total(pairs$rounds)
  mean <- total(pairs$sum_1) / rounds
  squares <- coalesce(pmax(0, total(pairs$sum_2) / mean^2 - rounds), 0)
  cubes <- coalesce(total(pairs$sum_3) / mean^3 - 3 * squares - rounds, 0)
  tibble(
    rounds, squares, cubes,
    rounds_se = sqrt(squares / pmax(1, rounds * (rounds - 1))),
    stall_step = stall_size(squares, cubes) / pmax(1, rounds)
  )
}

# By how many rounds' time a stall is long. Rare events of one size have that size as this ratio of moments,
# and noise that both sides share has zero.
stall_size <- function(squares, cubes) if_else(squares > 1e-8, pmax(0, cubes / squares), 0)

# Adds what the bound rests on: the typical round before any total takes its place, and the `upper_` values.
# Some benchmarks print the best of several trials, so their stalls are only in `run_times`, the rows of
# elapsed_s that match `rows` in `by`.
with_upper_values <- function(rows, run_times, by) {
  run <- left_join(rows[by], filter(run_times, rounds > 0, !is.na(se)), by = by)
  rows$rounds <- coalesce(rows$rounds, 0)
  from_run <- function(x) if_else(rows$rounds > 0, coalesce(x, 0), 0)
  run_gap <- rows$estimate + run$total_estimate - run$estimate
  mutate(
    rows,
    typical_estimate = estimate, typical_se = se, upper_df = df,
    upper_estimate = if_else(rounds > 0, pmax(total_estimate, run_gap, na.rm = TRUE), total_estimate),
    # A few blocks can agree by chance, but no total is more precise than its rounds or the typical one.
    upper_se = if_else(rounds > 0, pmax(total_se, se, rounds_se, from_run(run$rounds_se)), total_se),
    stall_step = pmax(stall_step, from_run(run$stall_step))
  )
}

# The standard error of the total, if its true value were `value`. A sample with fewer stalls than usual also
# looks quieter than it is, so the stalls that would make up the difference count too, as in a score test.
se_if_true <- function(rows, value) {
  sqrt(rows$upper_se^2 + rows$stall_step * pmax(0, value - rows$upper_estimate))
}

# The value that lies `critical` times its own se_if_true() above the estimate.
upper_limit <- function(rows, critical) {
  shift <- critical^2 * rows$stall_step / 2
  rows$upper_estimate + shift + sign(critical) * sqrt(shift^2 + (critical * rows$upper_se)^2)
}

# Rounds without a stall at one look were without one at the earlier looks too, so those need no small parts.
share_for_rounds <- function(share) pmax(share, 1 / 4)

# The fewest rounds in which the rarest stall is all but sure to show.
rounds_for_bound <- function(alpha, share) floor(log(alpha * share_for_rounds(share), calm_chance)) + 1

# Takes the rows of judge(), with those of with_upper_values(). Adds `bound_pct` and the reason for `doubt`,
# and makes the verdict agree with them. In rounds, the interval and the p-values allow for the total too.
bound_total_time <- function(judged, settings) {
  limit <- log1p(settings$margin)
  in_rounds <- judged$rounds > 0 & !is.na(judged$se)
  level <- settings$alpha * judged$share
  df <- pmin(judged$upper_df, settings$max_df)
  own_bound <- judged$estimate + qt(level, judged$df, lower.tail = FALSE) * judged$se
  bound <- pmax(own_bound, upper_limit(judged, qt(level, df, lower.tail = FALSE)))
  # Where most blocks fell back to whole launches, further rounds are not to be had.
  counts_rounds <- in_rounds & judged$mostly_rounds
  needed <- if_else(counts_rounds, rounds_for_bound(settings$alpha, judged$share), NA_real_)
  too_few <- counts_rounds & judged$rounds < needed
  judged <- mutate(
    judged,
    judged_by = case_when(rounds == 0 ~ "launches", stalls ~ "total", .default = "typical"),
    typical_pct = if_else(rounds > 0, as_percent(typical_estimate), NA_real_),
    total_pct = as_percent(total_estimate),
    rounds_seen = rounds,
    rounds_needed = needed,
    doubt = case_when(
      !coalesce(p_equivalent < settings$alpha, FALSE) ~ "",
      !is.na(suspected_total) ~ "stalls",
      too_few ~ "few_rounds",
      is.na(bound) | bound >= limit | total_estimate <= -limit ~ "total",
      .default = ""
    )
  )
  if (settings$released_method) {
    return(mutate(judged, bound_pct = as_percent(own_bound)))
  }
  high <- as_percent(upper_limit(judged, qt(1 - 0.025 * judged$share, df)))
  p_total <- pt((judged$upper_estimate - limit) / se_if_true(judged, limit), df) / judged$share
  p_unseen <- calm_chance^judged$rounds / share_for_rounds(judged$share)
  p_bound <- if_else(in_rounds, pmin(1, pmax(p_total, p_unseen * counts_rounds)), 0)
  mutate(
    judged,
    bound_pct = if_else(too_few, NA_real_, as_percent(bound)),
    ci_high_pct = if_else(in_rounds, pmax(ci_high_pct, high), ci_high_pct),
    p_noninferior = pmax(p_noninferior, p_bound),
    p_equivalent = pmax(p_equivalent, p_bound),
    verdict = if_else(nzchar(doubt) | (verdict == "faster" & ci_high_pct >= 0), "inconclusive", verdict)
  )
}
