steps_in <- function(y, swing = 0.01) {
  find_steps(y, rep(0.005, length(y)), rep(10, length(y)), swing^2, 6, 0.05)$steps
}

test_that("a step, an episode and the last night are each found where they are", {
  set.seed(1)
  found <- steps_in(rnorm(60, rep(c(0, 0.05, 0.2, 0.05, 0.15), c(20, 15, 2, 22, 1)), 0.01))
  expect_equal(found$at, c(21, 36, 38, 60))
  expect_equal(found$after - found$before, c(0.05, 0.15, -0.15, 0.1), tolerance = 0.15)
  expect_equal(steps_in(c(0, 0.2))$at, 2)
})

test_that("a site that swings more than was assumed gets no false step", {
  set.seed(1)
  expect_length(steps_in(rnorm(60, sd = 0.08))$at, 0)
})
