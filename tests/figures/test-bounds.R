messages <- function(nodes = 2L) {
  launches <- made_up(
    benchmark = "pingpong", metric = c("elapsed_s", "launch_s", "latency_us", "bandwidth_MBs"),
    nodes = nodes, ppn = 1L, size = c(4, 2^20), blocks = 3
  ) |>
    mutate(value = if_else(metric == "latency_us", 20 + size / 1000, value))
  own <- filter(launches, runtime == "box", metric == "elapsed_s")
  bind_rows(
    launches, mutate(own, metric = "cipher_GBs", value = c(2, 2, 0.1)[block]),
    mutate(own, metric = "network_setup_s", value = if_else(size == 4 & block == 1, 3, 1))
  )
}
tunnel <- list(
  site = list(link_rate = 1e10), runtimes = list(list(name = "box", network = "wireguard: wireguard-go"))
)

test_that("the cipher and the link are drawn as a rate and as a message's time", {
  figure <- figures_of(view_of(messages(), manifest = tunnel))$`pingpong-size`
  expect_setequal(figure$plot$data$metric, c("latency_us", "bandwidth_MBs"))
  bounds <- keep(figure$plot$layers, \(layer) "bound" %in% names(layer$data))
  lines <- bind_rows(map(bounds, \(layer) layer$data))
  expect_equal(filter(lines, x == 2^20, !timed)$value, c(2000, 1250))
  expect_equal(filter(lines, x == 2^20, timed)$value, 2^20 / c(2000, 1250))
  expect_equal(min(filter(lines, timed)$value), 20.004 / 2)
  expect_match(figure$caption, "box (2,000 MB/s) and the 10 Gbit/s link (1,250 MB/s)", fixed = TRUE)
  expect_no_warning(lay_out(figure))
})

test_that("no bound is drawn within a node, or where none is known", {
  plain <- filter(messages(), metric != "cipher_GBs")
  for (view in list(view_of(messages(1L), manifest = tunnel), view_of(plain))) {
    expect_false(str_detect(figures_of(view)$`pingpong-size`$caption, "bound"))
  }
})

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

test_that("a purpose can explain a setting, and never a library", {
  launches <- made_up()
  facts <- transmute(launches, run_id, blas = runtime, mpi_settings = if_else(runtime == "box", "a b", "a"))
  manifest <- list(
    runtimes = list(list(name = "box", isolates = "copies off")),
    notes = list("Copies were off for box, too.", "A sandbox was used.")
  )
  view <- view_of(launches, environment = facts, manifest = manifest)
  said <- paste(
    "Its purpose (copies off) may explain differences in MPI settings (b vs (none)).",
    "Confounded by differences in BLAS (box vs native)."
  )
  expect_match(findings(view)$text, said, fixed = TRUE)
  expect_match(isolation_findings(view)$text[1], said, fixed = TRUE)
  expect_equal(isolation_findings(view)$text[-1], "Copies were off for box, too.")
})
