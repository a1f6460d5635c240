test_that("the answer says why nothing is compared", {
  lead <- function(launches) answer(view_of(launches))$lead
  expect_equal(lead(made_up()), "")
  expect_match(lead(made_up(c(native = 1))), "^Only native was measured")
  without_baseline <- answer(view_of(made_up(c(box = 1))))
  expect_match(without_baseline$lead, "the baseline, native, has no valid launch")
  expect_equal(c(nrow(without_baseline$sentences), nrow(without_baseline$table)), c(0, 0))
})

test_that("a runtime whose every launch failed still gets its sentence", {
  launches <- made_up()
  runs <- planned(launches, status = if_else(runtime == "box", "failed", "ok"))
  said <- answer(view_of(filter(launches, runtime == "native"), runs = runs, plan = planned(launches)))
  expect_equal(said$sentences$text, "box is untested on HPL: no valid launch of this runtime.")
  expect_equal(said$table$overhead, "no result")
})

test_that("the file holds the sentences and the table, as lists even if there is one row", {
  said <- answer(view_of(made_up()))
  read <- jsonlite::read_json(write_answer(said, tempfile()))
  expect_equal(read$sentences, list(list(runtime = "box", text = said$sentences$text)))
  expect_equal(read$table, list(as.list(said$table)))
  expect_equal(read$key, said$key)
})
