test_that("the forest shows the analysis's intervals and the margin", {
  view <- view_of(made_up(c(native = 1, a = 1.5, b = 0.9)), manifest = list(analysis = list(margin = 0.1)))
  forest <- figures_of(view)$overview
  expect_equal(as_percent(drawn(forest)$x), view$analysis$summary$overhead_pct)
  expect_equal(as_percent(drawn(forest, "GeomSegment")$xend), view$analysis$summary$ci_high_pct)
  expect_equal(drawn(forest, "GeomRect")$xmax, log(1.1))
})
