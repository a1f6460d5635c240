test_that("the figure draws the table's overheads", {
  view <- view_of(timed(a = c(box = 1.02), b = c(box = 1.1)))
  figure <- figures_of(view)$answer
  expect_equal(as_percent(drawn(figure)$y), view$summary$overhead_pct)
  expect_equal(as_percent(drawn(figure, "GeomSegment")$yend), view$summary$ci_high_pct)
})

test_that("of many runtimes it draws the worst, and says so", {
  view <- view_of(timed(a = set_names(1 + 1:12 / 10, letters[1:12])))
  figure <- answer_figure(view)[[1]]
  expect_setequal(figure$plot$data$runtime, letters[3:12])
  expect_match(figure$caption, "10 of 12 runtimes, chosen with the worst results first")
})

test_that("a label is never wider than its column", {
  labels <- column_labels(c("NPB BT, class C", strrep("x", 40)), 9)
  expect_equal(labels, c("NPB BT,\nclass C", "xxxx\u2026xxxx"))
})
