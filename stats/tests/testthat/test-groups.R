test_that("moments agree with mean and var, whatever the order, with empty groups", {
  x <- 1e9 + c(3, 1, 4, 1, 5)
  moments <- group_moments(x, c(12L, 2L, 12L, 12L, 10L), 13)
  expect_identical(moments$n[c(1, 2, 10, 12, 13)], c(0L, 1L, 1L, 3L, 0L))
  expect_identical(moments$mean[c(1, 2, 10)], c(NA, x[2], x[5]))
  expect_close(moments$spread[12], var(c(3, 4, 1)) / 3)
})
