test_that("a bound is rounded up, and is never the value itself", {
  expect_equal(
    show_bound(c(-3, 0.04, 0.31, 0.95, 1, 1.2, 4.99, 1500.2, Inf)),
    c("0.1%", "0.1%", "0.4%", "1%", "2%", "2%", "5%", "1,501%", "any amount")
  )
})

test_that("a bound within the margin is not rounded past it", {
  expect_equal(map_chr(c(1.2, 2.3), show_bound_within, 0.025), c("2%", "2.5%"))
})
