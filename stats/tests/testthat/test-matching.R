test_that("blocks pair by number, not by position", {
  data <- launches(native = c(1, 2, NA, 4), box = c(10, NA, 30, 40))
  matched <- match_launches(data[c(3, 1, 2, 4, 6, 5), ], "native")
  expect_equal(matched$pairs$value, 10 * matched$pairs$baseline_value)
  expect_setequal(matched$base$value, c(1, 4))
  expect_identical(matched$series$unmatched, 2L)
})

test_that("empty blocks never pair", {
  matched <- match_launches(launches(native = 1:3, box = 1:2, paired = FALSE), "native")
  expect_equal(c(nrow(matched$pairs), nrow(matched$base), nrow(matched$own)), c(0, 3, 2))
  expect_false(matched$series$paired)
})

test_that("different sizes and rank counts are never compared", {
  data <- mutate(launches(native = 1:3, box = 2:4, paired = FALSE), nodes = NA, ppn = NA, ranks = 4L)
  sizes <- compared(mutate(data, size = if_else(runtime == "box", 2000, 1000)))
  ranks <- compared(mutate(data, ranks = if_else(runtime == "box", 8L, 4L)))
  expect_equal(c(sizes$n, ranks$n), rep(0, 4))
  expect_match(sizes$note[2], "native ran only size 1000 on 4 ranks")
  expect_match(ranks$note[1], "box ran only size 1000 on 8 ranks")
})
