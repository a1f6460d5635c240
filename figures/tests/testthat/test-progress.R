test_that("pending launches are counted from the plan and from runs.csv, once each", {
  launches <- made_up()
  done <- filter(launches, block <= 3)
  runs <- planned(filter(launches, block <= 4), status = if_else(block <= 3, "ok", "pending"))
  runs$status[runs$block == 4][1] <- "timeout"
  view <- view_of(done, plan = planned(launches), runs = runs)
  expect_match(cautions(view)$text[1], "^7 launches are still pending")
  expect_equal(cautions(view)$lead[2], "1 launch gave no valid result")
  expect_match(headline(view), "^So far, box is slower")
})

test_that("a launch that may still be running is not called a failure", {
  launches <- made_up()
  runs <- planned(launches, status = "ok")
  runs$status[1] <- "incomplete"
  view <- view_of(filter(launches, run_id != runs$run_id[1]), runs = runs)
  expect_equal(cautions(view)$lead, "1 launch is incomplete")
})
