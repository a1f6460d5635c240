test_that("a slower runtime's sentence names the part and the cause, and its tables are there", {
  launches <- made_up(benchmark = "solver", metric = "elapsed_s", ppn = 1L)
  resources <- transmute(launches, run_id, max_rss_bytes = 2^20, user_s = value, system_s = 0, queue_wait_s = 0)
  differences <- mutate(
    launches[2, c("runtime", cell_columns)],
    baseline = "native", kind = "library", name = "<libblas>.so", value = "a", baseline_value = "b",
    class = "confounder", weight = 1, parts = "user"
  )
  view <- view_of(launches, resources = resources, differences = differences)
  expect_match(explanation_points(view)$text, "slower by .* user code.* likely cause is the library <libblas>.so")
  expect_contains(names(tables_of(view)), c("causes", "extra-time", "differences", "memory"))
  expect_equal(tables_of(view)$memory$shown$Baseline, "1.0")
})

test_that("without a record of the processes, a slowdown is not explained", {
  expect_match(explanation_points(view_of(made_up()))$text, "not explained")
})
