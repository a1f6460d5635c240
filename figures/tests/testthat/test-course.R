test_that("the parts of a launch are drawn along its size, and not as metrics of their own", {
  names <- c("delay_ms", paste0("delay_part", 1:3, "_ms"))
  launches <- made_up(benchmark = "queue", metric = names, ppn = 1L, size = 600)
  figures <- figures_of(view_of(
    launches,
    benchmarks = tibble(benchmark = "queue", headline = "delay_ms", size_unit = "N"),
    metrics = tibble(
      metric = names, label = c("Delay", paste0("Delay by messages received, part ", 1:3)), unit = "ms",
      better = "lower"
    )
  ))
  course <- figures[["queue-course"]]$plot
  expect_equal(sort(unique(course$data$x)), c(200, 400, 600))
  expect_equal(sort(course$data$value), sort(launches$value[launches$metric != "delay_ms"]))
  expect_equal(course$labels$x, "Messages received")
  expect_equal(unique(figures[["queue-ppn"]]$plot$data$metric), "delay_ms")
})
