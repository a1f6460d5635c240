# `times` and `rates` give each runtime's values at 1, 2 and 4 ranks a node.
best_of <- function(times, rates, benchmark = "hpl", rate = "HPL_Tflops", blocks = 5) {
  metrics <- c("elapsed_s", rate)
  launches <- made_up(c(native = 1, box = 1), benchmark, metrics, ppn = c(1L, 2L, 4L), blocks = blocks)
  true <- pmap_dbl(launches[c("runtime", "ppn", "metric")], function(runtime, ppn, metric) {
    (if (metric == "elapsed_s") times else rates)[[runtime]][log2(ppn) + 1]
  })
  tables_of(view_of(mutate(launches, value = true * 1.01^block)))$`best-ppn`$data
}

test_that("run time and the metric may disagree, and so may the runtimes", {
  rows <- best_of(list(native = c(3, 2, 1), box = c(3, 1, 2)), list(native = c(1, 3, 2), box = c(1, 3, 2)))
  expect_equal(rows$by_time, c("4", "2"))
  expect_equal(rows$by_metric, c("2", "2"))
  expect_equal(rows$agree, c("no", "yes"))
  expect_equal(c(rows$time_as_baseline, rows$metric_as_baseline), c("", "no", "", "yes"))
})

test_that("a lead within the noise, or of one launch, settles nothing", {
  close <- list(native = c(3, 1.001, 1), box = c(3, 1, 1.001))
  rates <- list(native = 1:3, box = 1:3)
  rows <- best_of(close, rates)
  expect_equal(rows$by_time, c("4 (or 2)", "2 (or 4)"))
  expect_equal(c(rows$agree, rows$time_as_baseline[2]), rep("unsettled", 3))
  expect_equal(best_of(close, rates, blocks = 1)$by_metric, rep("4 (or 1, 2)", 2))
})

test_that("a rate per rank counts per node", {
  falling <- list(native = c(10, 8, 3), box = c(10, 8, 3))
  expect_equal(best_of(falling, falling, "stream", "StarSTREAM_Triad")$by_metric, c("2", "2"))
})

test_that("one ppn gives no table", {
  expect_null(tables_of(view_of(made_up(ppn = 1L)))$`best-ppn`)
})
