test_that("every launch is drawn at its value, in the unit that the axis names", {
  launches <- made_up(metric = c("elapsed_s", "HPL_Tflops"))
  figure <- figures_of(view_of(launches))[["hpl-ppn"]]
  expect_equal(
    sort(drawn(figure)$y), sort(launches$value * if_else(launches$metric == "HPL_Tflops", 1000, 1))
  )
  expect_equal(
    levels(figure$plot$data$metric_row), c("Run time (s)\nlower is better", "HPL (Gflop/s)\nhigher is better")
  )
})

test_that("equal runtimes' lines coincide", {
  lines <- drawn(figures_of(view_of(made_up(c(native = 1, box = 1), noise = 0)))[["hpl-ppn"]], "GeomLine")
  expect_equal(nrow(lines), 4)
  expect_equal(nrow(distinct(lines, x, y)), 2)
})
