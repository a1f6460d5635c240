costs_of <- function(...) start_up_costs(study_of(launches(..., metric = "cold_start_s")))

test_that("the job length is a hundred times the paired t-test's bound", {
  box <- base_values + c(3, 3.4, 2.9, 3.1, 3.3)
  costs <- costs_of(native = base_values, box = box)
  bound <- t.test(box, base_values, paired = TRUE, alternative = "less")$conf.int[2]
  expect_close(c(costs$extra_s, costs$extra_high_s, costs$job_s), c(3.14, bound, 100 * bound))
})

test_that("a block counts only with both launches, and one block gives no bound", {
  costs <- costs_of(native = c(1, NA, 1), box = c(3, 50, NA))
  expect_equal(c(costs$blocks, costs$extra_high_s, costs$job_s), c(1, NA, 200))
})

test_that("a runtime that starts sooner costs no job anything", {
  expect_equal(costs_of(native = base_values, box = base_values * wobble - 2)$job_s, 0)
})

test_that("other studies have no such costs", {
  expect_equal(nrow(start_up_costs(study_of(launches(native = base_values, box = base_values)))), 0)
})
