test_that("a mean is called a mean, and its worst cell is named", {
  launches <- made_up(c(native = 1, box = 1), ppn = c(1L, 2L, 4L), noise = 0.002) |>
    mutate(value = value / if_else(runtime == "box" & ppn == 2, 1.03, 1))
  view <- view_of(launches)
  worst <- "\\+[23][.].% at 1 node, 2 ranks per node"
  expect_match(headline(view), paste("Its overhead is the mean of 3 cells; the worst of those is", worst))
  expect_match(tables_of(view)$pooled$shown$Remarks, paste("worst cell:", worst))
  expect_no_match(headline(view_of(filter(launches, ppn == 1))), "mean|worst")
})

test_that("a bound on whole launches says how much time was watched", {
  launches <- mutate(timed(a = c(box = 1)), value = 3 * value)
  expect_match(
    headline(view_of(launches)),
    "The bound is on total time, and covers only the (29|30) s that were watched.$"
  )
})

test_that("a bound in turns says which stalls it covers, and few rounds give none", {
  expect_match(
    headline(view_in_turns()),
    "^box costs under .* The bound is on total time, and covers stalls that come once in 50 rounds or more"
  )
  expect_match(
    headline(view_in_turns(rounds = 5)),
    "^box has too few rounds for a bound on total time on a \\(20 of 1\\d\\d; .* in the typical round\\)"
  )
})

test_that("the typical round stands beside a bound that lies well above it", {
  expect_no_match(headline(view_in_turns()), "typical")
  expect_match(headline(view_in_turns(stall = 1.5)), "The typical round's overhead is .?0[.].%[.]$")
})

test_that("a runtime that stalls gets no all-clear, and both figures", {
  said <- headline(view_in_turns(stall = 6))
  expect_match(said, "\\+1\\d[.].% in total time, and .?0[.].% in the typical round")
  expect_no_match(said, "costs under")
})

test_that("a released folder's bound in turns is called one on the typical round", {
  said <- headline(view_in_turns(manifest = list(format_version = 2)))
  expect_match(said, "^box costs under [0-9.]+% in the typical round on a")
  expect_no_match(said, "total time")
})

test_that("the answer says where sustained running overrules turns, or may", {
  expect_no_match(headline(view_in_turns(sustained = c(1, 1))), "ustained")
  expect_match(
    headline(view_in_turns(sustained = rep(2, 5))),
    "^box is slower on a .+ decides on a \\(\\+(99|100)[.0-9]*%, where turns gave .?0[.].%\\)"
  )
  said <- headline(view_in_turns(sustained = 1.5))
  expect_match(said, "^box may be slower in sustained running on a \\(\\+(49|5.)[.].%, where turns gave")
  expect_no_match(said, "costs under")
})
