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

source("simulate_budget.R", local = simulation)

test_that("a budget keeps them, within what 500 studies can show, and stops before it is spent", {
  score <- simulation$simulate_budget(500, simulation$made_up_noise(), 600)
  expect_true(simulation$keeps_limits(score), info = toString(score))
  expect_true(score$equivalent_at_0.pooled > 80 && score$slower_at_10.pooled > 80 && score$budget_used < 100)
})

source("simulate_changes.R", local = simulation)

test_that("a swing between days seldom fails the gate or shows in a history, and a change of 10% does", {
  set.seed(1)
  expect_lte(simulation$failing(400, NULL, shared = FALSE), 5)
  expect_gte(simulation$failing(100, 1:6, shared = TRUE), 80)
  expect_lte(simulation$simulate_history(100, 0)[["any"]], 5)
  expect_gte(simulation$simulate_history(20, 0.1)[["right"]], 90)
})
