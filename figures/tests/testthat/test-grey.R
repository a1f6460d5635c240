test_that("each runtime has its own grey, and what is translucent stays so", {
  expect_equal(n_distinct(as_grey(runtime_colours)), length(runtime_colours))
  expect_equal(as_grey(c("#FF000080", "white")), c("#4C4C4C80", "#FFFFFFFF"))
  expect_equal(grDevices::col2rgb(as_grey(NA_character_), alpha = TRUE)[[4]], 0)
})
