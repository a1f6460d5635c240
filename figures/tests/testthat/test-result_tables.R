test_that("a confounded verdict names both libraries", {
  launches <- made_up()
  facts <- transmute(launches, run_id, blas = if_else(runtime == "box", "reference", "OpenBLAS"))
  view <- view_of(launches, environment = facts)
  expect_match(headline(view), "differs from native in BLAS (*), which may be the cause.", fixed = TRUE)
  expect_match(findings(view)$text, "BLAS (reference vs OpenBLAS)", fixed = TRUE)
  expect_equal(tables_of(view)$pooled$shown$Verdict, "slower*")
})

test_that("the first round has a table of its own, and no part in a benchmark's figures", {
  cold <- mutate(made_up(c(native = 1, box = 2), "a", "first_round_s"), value = 3 * value)
  view <- view_of(bind_rows(timed(a = c(box = 1)), cold), metrics = first_rounds)
  tables <- tables_of(view)
  expect_equal(tables$`first-round`$section, "launch")
  expect_equal(tables$`first-round`$data$first_round_s, c(3, 6), tolerance = 0.01)
  expect_equal(tables$`first-round`$data$elapsed_s, c(1, 1), tolerance = 0.01)
  expect_equal(tables$`first-round`$shown$`Cells slower`, c("", "2 of 2"))
  expect_equal(unique(figures_of(view)$`a-ppn`$plot$data$metric), "elapsed_s")
  expect_equal(unique(tables$`a-t-tests-divided`$data$metric), "elapsed_s")
  expect_null(tables_of(view_of(made_up()))$`first-round`)
})

test_that("in turns, the values beside an overhead give that overhead", {
  shown <- tables_of(view_in_turns(stall = 2))$pooled$shown
  expect_match(shown$Overhead, "^.?0[.][0-2]%$")
  expect_equal(shown$Value, shown$Baseline)
})
