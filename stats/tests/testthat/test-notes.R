test_that("what cannot be tested has a stated outcome", {
  cases <- list(
    one_launch = launches(native = 1, box = 2),
    one_launch = launches(native = 1:3, box = 2, paired = FALSE),
    no_variance = launches(native = base_values, box = base_values * 1.1),
    no_variance = launches(native = c(2, 2), box = c(2, 2), paired = FALSE),
    no_partner = launches(native = c(1, NA), box = c(NA, 2)),
    no_baseline = launches(box = base_values),
    not_positive = launches(native = base_values, box = c(0, -1, 1, 2, 3)),
    no_direction = launches(native = base_values, box = base_values * wobble, metric = "mine")
  )
  iwalk(cases, function(data, problem) {
    expect_no_warning(row <- compared(data))
    expect_identical(row$verdict, "inconclusive")
    expect_match(row$note, problem_labels[[problem]], fixed = TRUE)
    expect_equal(unique(row$untested_because), problem)
    expect_true(all(is.na(row[c("ci_low_pct", "p_worse", "p_adjusted", "p_equivalent")])))
  })
})

test_that("a small but significant difference is noted beside equivalent", {
  row <- compared(launches(native = base_values, box = base_values / 1.02 * wobble^0.1))
  expect_identical(c(row$verdict, row$note), c("equivalent", "significantly slower, but within the margin"))
})

test_that("a missing partner and a control that differs are noted", {
  data <- launches(native = c(base_values, 10), again = base_values * wobble / 2)
  expect_identical(
    compared(data, manifest = list(analysis = list(control = "again")))$note,
    "the control differs from the baseline; 1 launch without a partner left out"
  )
})
