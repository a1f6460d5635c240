with_networks <- function(blocks) {
  launches <- made_up(
    c(native = 1, box = 1.5, other = 2), "launch", "launch_s",
    nodes = c(2L, 4L), ppn = 1L, size = 0, blocks = blocks
  ) |>
    filter(nodes == 2 | block <= 2)
  setups <- filter(launches, runtime != "native", block <= 2) |>
    mutate(metric = "network_setup_s", value = nodes / 10 + block / 100)
  view_of(bind_rows(launches, setups))
}

test_that("a set-up that two runtimes share is one point", {
  figure <- figures_of(with_networks(3))$`setup-by-nodes`
  expect_equal(sort(drawn(figure)$y), c(0.21, 0.22, 0.41, 0.42))
  expect_null(figures_of(view_of(messages()))$`setup-by-nodes`)
})

test_that("a distribution has every launch of one cell, and needs enough of them", {
  figure <- figures_of(with_networks(25))$`step-times`
  expect_equal(nrow(drawn(figure)), 75)
  expect_equal(sort(layer_data(figure$plot, 3)$x), c(1, 1.5, 2), tolerance = 0.01)
  expect_s3_class(lay_out(figure), "gtable")
  expect_null(figures_of(with_networks(3))$`step-times`)
})
