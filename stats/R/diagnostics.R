# Checks the t-test's assumptions on each benchmark's headline metric. The checks never change a verdict.

# Spearman's correlation within strata, with the normal approximation to its permutation test.
stratified_ranks <- function(x, y, stratum) {
  known <- !is.na(x) & !is.na(y)
  stratum <- match(stratum[known], unique(stratum[known]))
  count <- max(0L, stratum)
  n <- tabulate(stratum, count)
  centred <- function(v) if (count > 0) ave(as.numeric(v[known]), stratum, FUN = rank) - (n[stratum] + 1) / 2
  x <- centred(x)
  y <- centred(y)
  variance <- sum(group_sums(x^2, stratum, count) * group_sums(y^2, stratum, count) / pmax(n - 1, 1))
  if (variance == 0) {
    return(list(rho = NA_real_, p = NA_real_))
  }
  list(rho = sum(x * y) / sqrt(sum(x^2) * sum(y^2)), p = 2 * pnorm(-abs(sum(x * y)) / sqrt(variance)))
}

# Runs the Shapiro-Wilk test in each stratum and combines the p-values by Fisher's method. Cells differ in
# variance, so their pooled residuals would not look normal even if those of each cell were.
normality_p <- function(x, stratum) {
  samples <- keep(split(x, stratum), \(one) length(one) >= 3 && diff(range(one)) > 1e-9)
  p <- map_dbl(samples, \(one) shapiro.test(head(one, 5000))$p.value)
  if (length(p) == 0) NA_real_ else pchisq(-2 * sum(log(p)), 2 * length(p), lower.tail = FALSE)
}

diagnose_pairs <- function(pairs) {
  order <- if (anyNA(pairs$started)) pairs$block else pairs$started
  drift <- stratified_ranks(order, pairs$d, pairs$id)
  machine <- stratified_ranks(order, pairs$baseline_value, pairs$id)
  list(
    n = nrow(pairs), drift_rho = drift$rho, drift_p = drift$p,
    baseline_drift_rho = machine$rho, baseline_drift_p = machine$p,
    normality_p = normality_p(pairs$d, pairs$id),
    # Ties make the test approximate, which it says in a warning.
    rank_p = if (any(pairs$d != 0)) suppressWarnings(wilcox.test(pairs$d)$p.value) else NA_real_
  )
}

diagnose_unpaired <- function(own, base) {
  value <- c(own$value, base$value)
  id <- c(own$id, base$id)
  is_own <- seq_along(id) <= nrow(own)
  list(
    n = nrow(own), normality_p = normality_p(log(value), paste(id, is_own)),
    rank_p = stratified_ranks(is_own, value, id)$p
  )
}

# ?analyse lists the columns.
diagnose <- function(cells, pooled, pairs, matched, settings) {
  tested <- filter(cells, headline, problem == "")
  checks <- map2(pooled$benchmark, pooled$runtime, function(one_benchmark, one_runtime) {
    ids <- tested$id[tested$benchmark == one_benchmark & tested$runtime == one_runtime]
    among <- function(table) table[table$id %in% ids, ]
    blocks <- among(pairs)
    if (nrow(blocks) > 0) {
      return(diagnose_pairs(blocks))
    }
    diagnose_unpaired(among(matched$own), among(matched$base))
  })
  columns <- c("drift_rho", "drift_p", "baseline_drift_rho", "baseline_drift_p", "normality_p", "rank_p")
  tibble(
    pooled[c("benchmark", "metric", "runtime")],
    n = map_int(checks, "n"),
    as_tibble(map(set_names(columns), \(column) map_dbl(checks, column, .default = NA_real_))),
    t_p = pooled$p_different
  ) |>
    mutate(note = join_notes(
      note_if(n == 0, "no cell could be tested"),
      note_if(drift_p < settings$alpha, "the overhead drifts with run order"),
      note_if(normality_p < settings$alpha, "not normal"),
      note_if((rank_p < settings$alpha) != (t_p < settings$alpha), "the rank test and the t-test disagree")
    ))
}
