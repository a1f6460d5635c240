test_that("set-up is a mean over jobs, beside the network and the launch cost", {
  launches <- messages()
  runs <- planned(launches, status = "ok", job_id = if_else(size == 4 & block == 1, "1", "2"))
  tables <- tables_of(view_of(launches, runs = runs, manifest = tunnel))
  setup <- tables$`network-setup`$data
  expect_equal(setup$network, c("", "wireguard: wireguard-go"))
  expect_equal(setup$jobs, c(NA, 2))
  expect_equal(setup$setup_mean_s, c(NA, 2))
  expect_equal(setup$launch_mean_s, c(1, 1.5), tolerance = 0.01)
  expect_equal(tables$described$data$median, 2)
  expect_false(any(c("network-setup", "described") %in% names(tables_of(view_of(made_up())))))
})

test_that("a cipher's speed by size has a table of its own, with the smallest size first", {
  own <- filter(messages(), metric == "cipher_GBs")
  tables <- tables_of(view_of(bind_rows(
    messages(), mutate(own, metric = "cipher_GBs_1024B"),
    mutate(own, metric = "cipher_GBs_64B", value = value / 4)
  )))
  expect_equal(tables$`cipher-by-size`$data$size, c(64, 1024))
  expect_equal(tables$`cipher-by-size`$data$median, c(0.5, 2))
  expect_named(tables$`cipher-by-size`$shown, c("Runtime", show_bytes(c(64, 1024))))
  expect_equal(tables$described$data$metric, "cipher_GBs")
  expect_false("cipher-by-size" %in% names(tables_of(view_of(messages()))))
})
