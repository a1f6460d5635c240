test_that("numbers keep three digits, and all those before the point", {
  expect_equal(
    show_number(c(0, 0.012345, 9.996, 12.34, 1234567.8, -1234, 1e-9, NA)),
    c("0", "0.0123", "10.0", "12.3", "1,234,568", "-1,234", "1.00e-09", "")
  )
})

test_that("percentages carry their sign, and zero has none", {
  expect_equal(
    show_percent(c(1.26, -0.01, -12, 1500.2, NA)), c("+1.3%", "0.0%", "\u221212.0%", "+1,500%", "")
  )
})
