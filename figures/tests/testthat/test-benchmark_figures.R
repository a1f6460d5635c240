test_that("sizes and thread counts never share a panel", {
  sizes <- figures_of(view_of(unplaced(made_up(size = c(1000, 5e9)))))
  expect_equal(panels_of(sizes[["hpl-ranks"]]), c("N = 1,000", "N = 5,000,000,000"))
  explicit <- made_up(threading = "explicit", ppn = 1L)
  threads <- bind_rows(explicit, mutate(explicit, threads = 2L, run_id = paste0(run_id, "t")))
  expect_equal(
    panels_of(figures_of(view_of(threads))[["hpl-ppn"]]),
    paste0("1 node, N = 1,000\n", c(2, 16), " threads per rank")
  )
})

test_that("a message benchmark is drawn against size on logarithmic axes", {
  launches <- made_up(benchmark = "ping", metric = "lat_usec", ppn = 2L, size = 4^(1:3))
  figures <- figures_of(view_of(
    launches,
    benchmarks = tibble(benchmark = "ping", headline = "lat_usec", size_unit = "bytes"),
    metrics = tibble(metric = "lat_usec", better = "lower")
  ))
  points <- drawn(figures[["ping-size"]])
  expect_equal(sort(points$y), sort(log10(launches$value)))
  expect_equal(sort(unique(round(points$x))), c(2, 4, 6))
  expect_equal(drawn(figures[["ping-size-overhead"]])$y, rep(log(1.5), 3), tolerance = 0.05)
})

test_that("an unknown benchmark is drawn, and its direction is not guessed", {
  figures <- figures_of(view_of(made_up(benchmark = "mine", metric = "score")))
  expect_named(figures, "mine-ppn")
  expect_equal(levels(figures[[1]]$plot$data$metric_row), "score\ndirection unknown")
})
