test_that("two cells pool as Welch's test does for the mean of their means", {
  a <- c(0.1, 0.12, 0.07, 0.11)
  b <- c(0.5, -0.1, 0.3, 0.9, 0.2, 0.4)
  pooled <- analysis_of(bind_rows(
    launches(native = exp(a), box = rep(1, 4)),
    launches(native = 8 * exp(b), box = rep(8, 6), ppn = 2L),
    launches(native = base_values, box = 9 * base_values * wobble, metric = "elapsed_s")
  ))$summary
  expect_close(c(pooled$ci_low_pct, pooled$ci_high_pct), 100 * expm1(t.test(a / 2, -b / 2)$conf.int))
  expect_close(pooled$p_worse, t.test(a / 2, -b / 2, alternative = "greater")$p.value)
  expect_close(pooled$baseline_mean / pooled$runtime_mean, exp((mean(a) + mean(b)) / 2))
  expect_equal(c(pooled$cells, pooled$n), c(2, 10))
})

test_that("a cell of one block is left out, and that is said", {
  analysis <- analysis_of(bind_rows(
    launches(native = base_values, box = base_values * wobble), launches(native = 1, box = 9, ppn = 2L)
  ))
  expect_close(analysis$summary$ci_high_pct, analysis$comparisons$ci_high_pct[1])
  expect_match(analysis$summary$note, "1 cell could not be pooled")
})

test_that("a pooled verdict does not hide a slower cell", {
  pooled <- analysis_of(bind_rows(
    launches(native = base_values, box = base_values * wobble / 1.3),
    launches(native = base_values, box = base_values * wobble * 1.3, ppn = 2L)
  ))$summary
  expect_identical(c(pooled$verdict, pooled$note), c("equivalent", "slower in 1 single cell"))
})
