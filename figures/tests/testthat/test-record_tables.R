test_that("an attempt that a retry made up for is left out, and is no caution", {
  launches <- made_up()
  runs <- planned(launches, status = "ok", attempt = 2L)
  earlier <- mutate(runs[1, ], run_id = "earlier", status = "timeout", attempt = 1L)
  view <- view_of(launches, runs = bind_rows(earlier, runs))
  expect_equal(nrow(cautions(view)), 0)
  expect_equal(by_name(omission_tables(view))[["left-out-launches"]]$shown$Launch, "earlier")
  imported <- view_of(unplaced(launches), runs = unplaced(bind_rows(earlier, runs)))
  expect_equal(cautions(imported)$lead[1], "1 launch gave no valid result")
})

test_that("the page says 'per node', and the CSV file keeps the released wording", {
  site <- tables_of(view_of(made_up(), manifest = list(site = list(sockets = 2))))$site
  expect_equal(c(site$shown$Fact, site$data$Fact), c("Sockets per node", "Sockets a node"))
  own <- made_up(c(box = 1), metric = "mine", ppn = 2L)
  described <- tables_of(view_of(bind_rows(made_up(), own)))$described
  expect_match(described$shown$Cell, "2 ranks per node")
  expect_match(described$data$cell, "2 ranks a node")
})
