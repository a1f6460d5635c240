test_that("an encrypted network is drawn against the same one plain, at each size", {
  launches <- made_up(c(native = 1, overlay = 2, sealed = 6), "pingpong", "elapsed_s", 2L, 1L, c(4, 2^20)) |>
    mutate(metric = "latency_us", value = value * if_else(runtime == "sealed" & size > 4, 2, 1))
  manifest <- list(runtimes = list(list(name = "sealed", extends = "overlay", isolates = "a cipher")))
  figure <- figures_of(view_of(launches, manifest = manifest))$`isolation-by-size`
  expect_equal(exp(drawn(figure)$y), c(3, 6), tolerance = 0.02)
  expect_match(figure$caption, "sealed against overlay")
  expect_null(figures_of(view_of(launches))$`isolation-by-size`)
})
