test_that("a slower runtime's sentence names the part and the cause", {
  view <- with_other_blas()
  expect_match(
    explanation_points(view)$text,
    "slower by .* user code.* likely cause is the library <libblas>.so"
  )
})

test_that("without a record of the processes, a slowdown is not explained", {
  expect_match(explanation_points(view_of(made_up()))$text, "not explained")
})
