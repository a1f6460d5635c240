# Turns an estimate and its standard error into an interval, p-values and a verdict.

verdict_levels <- c("slower", "faster", "equivalent", "inconclusive")

as_percent <- function(log_ratio) 100 * expm1(log_ratio)

# Returns the half-width of the 95% interval on the log scale.
half_width <- function(se, df, settings, share = 1) qt(1 - 0.025 * share, pmin(df, settings$max_df)) * se

# Each runtime's rows are one Holm family, so call this once for the single comparisons and once for the
# pooled ones. Each family gets a `part` of alpha. All but `p_worse` allow for the looks of a study with a
# budget.
judge <- function(estimates, settings, part = 1 / 2) {
  bound <- log1p(settings$margin)
  if (!"suspected_total" %in% names(estimates)) estimates$suspected_total <- rep(NA_real_, nrow(estimates))
  with_shares(estimates, settings) |>
    mutate(
      df = pmin(df, settings$max_df),
      overhead_pct = as_percent(estimate),
      ci_low_pct = as_percent(estimate - half_width(se, df, settings, share)),
      ci_high_pct = as_percent(estimate + half_width(se, df, settings, share)),
      p_worse = pt(estimate / se, df, lower.tail = FALSE),
      p_different = pmin(1, 2 * pt(-abs(estimate) / se, df) / share),
      p_noninferior = pmin(1, pt((estimate - bound) / se, df) / share),
      p_equivalent = pmax(p_noninferior, pmin(1, pt((estimate + bound) / se, df, lower.tail = FALSE) / share))
    ) |>
    mutate(p_adjusted = p.adjust(p_different, "holm"), family = sum(!is.na(p_different)), .by = runtime) |>
    mutate(
      significant = coalesce(p_adjusted < settings$alpha * part, FALSE),
      verdict = case_when(
        p_equivalent < settings$alpha & is.na(suspected_total) ~ "equivalent",
        significant & estimate > 0 ~ "slower",
        significant ~ "faster",
        .default = "inconclusive"
      )
    )
}

# Estimates how many more blocks give an 80% chance of a verdict, if the overhead and noise are as measured.
# It uses the normal sample size with Guenther's correction for the t distribution.
more_blocks <- function(judged, settings, cells = 1) {
  blocks <- judged$n / cells
  to_resolve <- function(distance, level, power, se = judged$se) {
    critical <- qt(level, settings$max_df, lower.tail = FALSE)
    correction <- if (is.finite(settings$max_df)) 0 else critical^2 / 2 / cells
    blocks * (se * (critical + qt(power, settings$max_df)) / pmax(distance, 0))^2 + correction
  }
  alpha <- settings$alpha * judged$next_share
  size <- abs(judged$estimate)
  different <- to_resolve(size, alpha / 4 / pmax(judged$family, 1), 0.8)
  # Either of the two one-sided tests can fail, so each needs 90%.
  equivalent <- to_resolve(log1p(settings$margin) - size, alpha, 0.9)
  open <- judged$verdict == "inconclusive" & judged$p_equivalent >= settings$alpha
  if (!settings$released_method && "doubt" %in% names(judged)) {
    limit <- log1p(settings$margin)
    of_total <- to_resolve(limit - judged$estimate, alpha, 0.8, se_if_true(judged, limit))
    of_rounds <- blocks * rounds_for_bound(settings$alpha, judged$next_share) / judged$rounds
    equivalent <- pmax(equivalent, of_total, if_else(is.na(judged$rounds_needed), 0, of_rounds))
    # A difference within the margin is never the verdict.
    different[nzchar(judged$doubt)] <- Inf
    open <- (open | judged$doubt == "total") & !judged$doubt %in% doubts_of_cells
  }
  needed <- pmin(different, equivalent)
  if_else(open & is.finite(needed), pmax(1, ceiling(needed - blocks)), NA_real_)
}
