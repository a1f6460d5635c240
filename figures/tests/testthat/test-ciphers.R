# The link carries 1,000 MB/s. A core encrypts 100 MB/s at 1 KiB, and 1,000 at 1 MiB.
encrypted <- function() {
  runtimes <- c(native = 1, overlay = 1, sealed = 1)
  launches <- made_up(runtimes, "multipair", "bandwidth_MBs", 2L, c(1L, 4L), 2^c(10, 15, 20), 3) |>
    mutate(threads = 1L, threading = "explicit")
  launches$value <- c(native = 2000, overlay = 1000, sealed = 400)[launches$runtime] * 1.001^launches$block
  own <- filter(launches, runtime == "sealed")
  speeds <- bind_rows(
    mutate(own, metric = "cipher_GBs_1024B", value = 0.1),
    mutate(own, metric = "cipher_GBs_1048576B", value = 1)
  )
  manifest <- list(runtimes = list(list(name = "sealed", extends = "overlay")))
  view_of(bind_rows(launches, speeds), manifest = manifest)
}

test_that("the model is 1 + the plain rate over the cipher's on all pairs, against the plain relative", {
  rows <- tables_of(encrypted())$`cipher-model`$data
  expect_equal(unique(rows$plain), "overlay")
  expect_equal(rows$measured, rep(2.5, 6))
  expect_equal(rows$modelled, 1 + c(10, sqrt(10), 1) / rep(c(1, 4), each = 3), tolerance = 0.01)
})

test_that("the figures draw the cipher's speed, and the model beside what was measured", {
  figures <- figures_of(encrypted())
  expect_setequal(figures$`cipher-speed`$plot$data$x, 2^c(10, 20))
  model <- \(figure) last(figure$plot$layers)$data
  expect_equal(model(figures$`cipher-slowdown`)$value, c(11, 1 + sqrt(10), 2), tolerance = 0.01)
  expect_equal(filter(model(figures$`cipher-pairs`), size == 2^20)$value, c(500, 800), tolerance = 0.01)
  for (name in c("speed", "slowdown", "pairs")) expect_no_warning(lay_out(figures[[paste0("cipher-", name)]]))
})

test_that("a study without a cipher has none of this", {
  view <- view_of(made_up(benchmark = "pingpong", metric = "bandwidth_MBs", nodes = 2L, ppn = 1L))
  expect_false(any(str_starts(c(names(figures_of(view)), names(tables_of(view))), "cipher")))
})
