test_that("the answer has a column for each benchmark, and three lines for each runtime", {
  table <- tables_of(view_of(timed(a = c(box = 2, pod = 1), Runtime = c(box = 1, pod = 3))))$answer
  expect_named(table$shown, c("Runtime", "Runtime #1", "a"))
  expect_equal(table$shown$Runtime, c("box", "", "", "pod", "", ""))
  expect_match(toString(table$shown$a), "^[+](99|100).*%, \\[9\\d.*, 10\\d\\], slower, .*, equivalent$")
  expect_equal(table$data$overhead_pct, c(0, 100, 200, 0), tolerance = 0.02)
})
