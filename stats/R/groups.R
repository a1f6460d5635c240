# Sums over many small groups at once. Groups are numbered 1 to `count`, and may be empty.

group_numbers <- function(table, columns) group_indices(grouped_df(table, columns))

group_sums <- function(x, id, count) {
  sums <- numeric(count)
  sums[tabulate(id, count) > 0] <- rowsum(as.numeric(x), id)
  sums
}

# n, mean and `spread`, the variance of the mean. NA where there are too few values.
group_moments <- function(x, id, count) {
  n <- tabulate(id, count)
  mean <- if_else(n > 0, group_sums(x, id, count) / n, NA_real_)
  squares <- group_sums((x - mean[id])^2, id, count)
  list(n = n, mean = mean, spread = if_else(n > 1, squares / (n - 1) / n, NA_real_))
}

# Welch's estimate of mean(a) - mean(b), from two results of group_moments().
welch_difference <- function(a, b) {
  spread <- a$spread + b$spread
  list(
    mean = a$mean - b$mean,
    se = sqrt(spread),
    df = spread^2 / (a$spread^2 / (a$n - 1) + b$spread^2 / (b$n - 1))
  )
}

# log(mean(a) / mean(b)) and its variance by the delta method, from two results of group_moments().
log_ratio_of_means <- function(a, b) {
  list(mean = positive_log(a$mean / b$mean), spread = a$spread / a$mean^2 + b$spread / b$mean^2)
}
