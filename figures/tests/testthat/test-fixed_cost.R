test_that("the fixed cost is each launch's against the baseline's in its block", {
  launches <- made_up(benchmark = "launch", metric = "launch_s", ppn = 1L) |>
    mutate(value = 10 * block + if_else(runtime == "box", c(1, 1, 2, 2, 9)[block], 0))
  steps <- mutate(filter(launches, runtime == "box"), metric = "step_mount_s", value = 0.5)
  view <- view_of(bind_rows(launches, steps))
  row <- tables_of(view)$`fixed-cost`$data
  expect_equal(c(row$launches, row$mean_s, row$median_s, row$most_s), c(5, 3, 2, 9))
  points <- drawn(figures_of(view)$`fixed-cost`)
  expect_equal(points$x, c(1, 1, 2, 2, 9))
  expect_equal(points$y, (1:5) / 5)
  expect_null(figures_of(view_of(launches))$`fixed-cost`)
})
