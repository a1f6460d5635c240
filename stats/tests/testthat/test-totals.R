test_that("the total is a ratio of sums over the cells that both sides ran", {
  totals <- analysis_of(bind_rows(
    launches(native = c(1, 1), box = c(2, 2), metric = "elapsed_s"),
    launches(native = c(9, 9), box = c(9, 9), metric = "elapsed_s", ppn = 2L),
    launches(native = c(50, 50), metric = "elapsed_s", ppn = 3L)
  ))$totals
  expect_equal(c(totals$cells, totals$ratio, totals$overhead_pct), c(2, 1.1, 10))
})

test_that("a benchmark of the launch's cost has no total", {
  totals <- analysis_of(bind_rows(
    launches(native = c(2e-5, 3e-5), box = c(1e-5, 2e-5), metric = "elapsed_s", benchmark = "launch"),
    launches(native = c(0.2, 0.3), box = c(0.5, 0.6), metric = "launch_s", benchmark = "launch")
  ))$totals
  expect_equal(nrow(totals), 0)
})
