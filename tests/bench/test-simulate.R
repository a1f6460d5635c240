source(file.path("..", "..", "stats", "load.R"), chdir = TRUE)
simulation <- new.env(parent = asNamespace("hpccstats"))
source("simulate.R", local = simulation)
simulate <- simulation$simulate
within_limits <- simulation$within_limits

test_that("with fixed blocks the verdicts keep their error rates, and pooling finds what cells cannot", {
  score <- simulate(1000, list(repetitions = 5))
  expect_true(within_limits(score, fixed = TRUE), info = toString(score))
  expect_gt(score$found_30_pooled, 5 * score$found_30_single)
})

test_that("the precision rule keeps them too", {
  score <- simulate(500, list(repetitions = 10, precision = 0.1, max_repetitions = 40))
  expect_true(within_limits(score, fixed = FALSE), info = toString(score))
  expect_gt(score$blocks, 15)
})
