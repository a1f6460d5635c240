test_that("each kind of job gets the runtimes that are shown to be within the margin", {
  view <- view_of(timed(a = c(box = 1, pod = 1), b = c(box = 1, pod = 2), c = c(box = 2, pod = 3)))
  expect_equal(advice(view), paste(
    "For jobs like a, choose box or pod: each costs at most 5% more than native.",
    "For jobs like b, choose box, which costs at most 5% more than native; as set up here, pod is slower.",
    "For jobs like c, choose native where time matters most."
  ))
})

test_that("no runtime is chosen on weak evidence", {
  fine <- timed(a = c(box = 1))
  expect_match(advice(view_of(timed(a = c(box = 1), noise = 0.3))), "does not yet allow a choice")
  expect_match(advice(view_of(unplaced(filter(fine, ppn == 1)))), "did not run side by side")
  expect_match(advice(view_of(filter(fine, block < 5), plan = planned(fine))), "not finished")
  expect_match(advice(view_of(timed(a = c(box = 1, again = 2)), manifest = controlled)), "own control")
  one_slow_cell <- made_up(c(native = 1, box = 1), "a", "elapsed_s", ppn = 1:8) |>
    mutate(value = value * if_else(runtime == "box" & ppn == 8, 1.15, 1))
  expect_no_match(advice(view_of(one_slow_cell)), "choose box")
})

test_that("short jobs are told from which length start-up is within the margin", {
  launches <- made_up(c(native = 1, box = 1), "a", c("elapsed_s", "launch_s")) |>
    mutate(value = value + 0.5 * (runtime == "box" & metric == "launch_s"))
  expect_match(advice(view_of(launches)), "over 5% to a launch of less than about 10 s with box.$")
})

test_that("a confirmed cause's fix is advised", expect_match(advice(searched()), "with box, use the fix"))
