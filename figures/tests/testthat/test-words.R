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

test_that("no p-value is shown as 0 or 1", {
  expect_equal(show_p(c(1e-20, 0.0123, 1, NA)), c("<0.001", "0.012", ">0.999", ""))
})

test_that("sizes that differ never look alike", {
  expect_equal(show_bytes(c(4, 1024, 1025, 2^22, 2^33)), c("4 B", "1 KiB", "1,025 B", "4 MiB", "8 GiB"))
  expect_equal(show_size(c(2^35, 0, 7, NA), c("N", "", "", "N")), c("N = 34,359,738,368", "", "size 7", ""))
})

test_that("a confounder's own semicolons do not split it", {
  text <- "BLAS: a; b vs c; CPU masks: 0 vs 1"
  expect_equal(split_confounders(text)[[1]], c("BLAS: a; b vs c", "CPU masks: 0 vs 1"))
  expect_equal(confounder_kinds(c(text, "")), c("BLAS and CPU masks", ""))
})
