test_that("the total is a ratio of sums over the cells that both sides ran", {
  totals <- analysis_of(bind_rows(
    launches(native = c(1, 1), box = c(2, 2), metric = "elapsed_s"),
    launches(native = c(9, 9), box = c(9, 9), metric = "elapsed_s", ppn = 2L),
    launches(native = c(50, 50), metric = "elapsed_s", ppn = 3L)
  ))$totals
  expect_equal(c(totals$cells, totals$ratio, totals$overhead_pct), c(2, 1.1, 10))
})
