test_that("the answer gives the cause, its share of the extra time, what is left, and the fix", {
  said <- headline(searched())
  expect_match(said, "slower by 300%, of which 80% is A=<1>, set by the image (interval", fixed = TRUE)
  expect_match(said, "the overhead left is \\+(59|60)[.]\\d% \\(interval")
  expect_match(said, "In the image, change or remove: A=<1>.* explain/box-fixed.toml")
})

test_that("causes that add up have a share each, and those that act only together have one", {
  adding <- headline(searched(c(`undo 1` = 2.5, `undo 2` = 2.8, `undo 1 2` = 1.3)))
  expect_match(adding, "50% is A=.* and 40% is B=.* They add up. .* account for 90%")
  together <- headline(searched(c(`undo 1` = 1.3, `undo 2` = 1.3, `undo 1 2` = 1.3)))
  expect_match(together, "of which 90% is [AB]=[^%]*, and [AB]=.* They act only together.")
})

test_that("a cause that was only given to the baseline promises no fix", {
  said <- headline(searched(c(`apply 1` = 3.4)))
  expect_match(said, "of which 80% is A=.* gave A=<1> to native")
  expect_no_match(said, "overhead left|box-fixed")
})

test_that("the cause of other results stands in the answer for as long as they are not accepted", {
  runs <- planned(made_up(c(box = 4), "sort", ppn = 1L), status = "invalid", cause = "other-work")
  said <- headline(searched(about = "output", runs = mutate(runs, reason = "It printed other lines.")))
  expect_match(said, "results on sort differ because of A=<1>, set by the image. .* those of native")
  expect_no_match(headline(searched(about = "output")), "A=<1>")
})

test_that("a search takes the place of the guess that a confounder may be the cause", {
  differences <- mutate(with_other_blas()$study$differences, benchmark = "sort")
  view <- searched(differences = differences)
  expect_match(headline(view), "also differs from native in libraries")
  expect_no_match(c(headline(view), cautions(view)$text), "may be the cause", all = TRUE)
})
