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
    expect_false(str_detect(figures_of(view)$`pingpong-size`$caption, "limits"))
  }
})
