test_that("any range gets at least four ticks, which include zero and stand where they say", {
  ranges <- list(c(-0.5, 0.5), c(-2, 2), c(-10, 25), c(-80, 80), c(-2, 1100), c(-99, 1), c(300, 1e6))
  for (margin in c(0.005, 0.05, 0.5)) {
    for (ends in ranges) {
      rows <- tibble(overhead_pct = ends, ci_low_pct = ends[1], ci_high_pct = ends[2])
      axis <- pooled_axis(rows, margin)
      ticks <- axis$scale(list, room = 46, size = \(labels) nchar(labels) + 2)
      expect_true(length(ticks$breaks) >= 4 && "0%" %in% ticks$labels, label = toString(c(margin, ends)))
      stated <- as.numeric(str_remove_all(str_replace(ticks$labels, "\u2212", "-"), "[,%]"))
      placed <- axis$place(tibble(overhead_pct = stated, ci_low_pct = NA, ci_high_pct = NA))
      expect_equal(placed$estimate, ticks$breaks)
    }
  }
})

test_that("the margin stays visible beside a large cost, and the figure says how", {
  axis <- function(high) pooled_axis(tibble(overhead_pct = c(0, high), ci_low_pct = 0, ci_high_pct = 0), 0.05)
  expect_gt(2 * log1p(axis(1000)$margin) / diff(axis(1000)$limits), 0.25)
  expect_match(axis(1000)$key, "stretched")
  expect_equal(axis(3)$key, "")
})
