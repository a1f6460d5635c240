test_that("thinned panels are owned up to", {
  pages <- paginate(tibble(panel = 1:20), 4, \(rows, suffix, remark) list(c(rows, remark = remark)), 2)
  expect_equal(range(unlist(map(pages, "panel"))), c(1, 20))
  expect_match(pages[[2]]$remark, "Part 2 of 2. Of 20 panels, 8 are drawn")
})

test_that("file names are safe and distinct", {
  expect_equal(unname(file_stems(c("a.b", "A+B", "../", "x%d"))), c("a_b", "a_b__1", "unnamed", "x_d"))
})
