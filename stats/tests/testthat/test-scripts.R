dir <- folder_of(launches(native = 1:2, box = 1:2))

test_that("the action gets the study, with a dash for a default, and the remaining arguments", {
  seen <- run_script(\(study, out) c(study$settings, out = out), args = c(dir, "-", "box", "-", "0.2", "own"))
  expected <- list(baseline = "box", alpha = 0.05, margin = 0.2, out = "own")
  expect_equal(seen[names(expected)], expected)
})

test_that("arguments that make no sense are bad input", {
  expect_error(study_from_args(character()), "^Bad input: the first argument")
  expect_error(study_from_args(c(dir, tempfile())), "^Bad input: there is no file")
  expect_error(study_from_args(c(dir, dir)), "^Bad input: .* cannot be read")
  expect_error(study_from_args(c(dir, "-", "-", "5")), "^Bad input: ALPHA is '5'")
  expect_error(study_from_args(c(dir, "-", "-", "-", "5%")), "^Bad input: MARGIN is '5%'")
})
