test_that("eight runtimes have eight colours, and 32 have 32 looks", {
  styles <- runtime_styles(c("native", paste0(strrep("r", 30), 1:31, strrep("r", 30))), "native")
  expect_equal(styles$colour[1], "#000000")
  expect_equal(n_distinct(styles$colour[1:8]), 8)
  expect_equal(nrow(distinct(styles, colour, shape)), 32)
  expect_equal(n_distinct(styles$label), 32)
})

test_that("a runtime keeps its colour in a figure that lacks another", {
  all <- c(native = 1, a = 1, b = 1)
  launches <- bind_rows(made_up(all), made_up(all[-2], "fft", "MPIFFT_Gflops"))
  view <- view_of(launches)
  expect_setequal(drawn(figures_of(view)[["fft-ppn"]])$colour, view$styles$colour[c(1, 3)])
})

test_that("overhead ticks are labelled with the percentage at which they stand", {
  expect_equal(overhead_labels(log(c(0.5, 1, 1.05, 16))), c("\u221250%", "0%", "+5%", "+1,500%"))
  for (limits in list(c(-0.06, 0.06), c(-0.06, 1.1), c(-5, 0.1), c(-0.1, 9), c(-50, 50))) {
    inside <- keep(overhead_breaks(limits), \(x) between(x, limits[1], limits[2]))
    expect_true(0 %in% inside && between(length(inside), 2, 8))
  }
})

test_that("an axis of 40 counts has few ticks, and runtimes never stray to a neighbour", {
  axis <- count_axis(1:40, 12)
  expect_equal(axis$scale$breaks, c(1, seq(5, 40, 5)))
  styles <- runtime_styles(letters[1:8], "a")
  expect_true(all(abs(dodged(axis, 7, letters[1:8], styles) - 7) < 0.35))
})
