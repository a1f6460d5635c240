test_that("the results keep their order, and an error keeps its class", {
  expect_equal(map_in_two(1:5, sqrt), as.list(sqrt(1:5)))
  expect_error(map_in_two(1:2, \(n) if (n == 2) stop_input("no") else n), class = "hpccstats_error")
})
