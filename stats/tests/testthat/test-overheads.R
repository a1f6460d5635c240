test_that("cells of one launch are no more precise together than alone", {
  cells <- tibble(
    benchmark = c("a", "a", "b", "b"),
    headline = TRUE,
    one_launch = benchmark == "b",
    estimate = 1:4,
    se = 0.2,
    df = 4
  )
  pooled <- mean_of_cells(cells, "benchmark")
  expect_equal(pooled$estimate, c(1.5, 3.5))
  expect_equal(pooled$se, c(0.2 / sqrt(2), 0.2))
  expect_equal(pooled$df, c(8, 4))
})
