test_that("the causes, the extra time, the differences and the memory have tables", {
  view <- with_other_blas()
  expect_contains(names(tables_of(view)), c("causes", "extra-time", "differences", "memory"))
  expect_equal(tables_of(view)$memory$shown$Baseline, "1.0")
})
