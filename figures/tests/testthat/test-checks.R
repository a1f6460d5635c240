test_that("drift is each launch's distance from the mean of its own cell and runtime", {
  launches <- made_up(ppn = 1L, blocks = 3, noise = 0) |> mutate(value = value / 2^block)
  rows <- drift_rows(view_of(launches))
  expect_equal(rows$residual, (rows$block - 2) * log(2))
})

test_that("the normality plot needs three launches in a cell", {
  expect_equal(nrow(normality_rows(view_of(made_up(blocks = 2)))), 0)
  rows <- normality_rows(view_of(made_up(ppn = 1L, blocks = 3)))
  expect_equal(rows$quantile[order(rows$residual)], qnorm(ppoints(3)))
})
