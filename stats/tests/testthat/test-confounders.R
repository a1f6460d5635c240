data <- bind_rows(
  launches(native = base_values, box = base_values * wobble),
  launches(native = base_values, box = base_values * wobble, metric = "elapsed_s")
)
seen <- function(...) {
  facts <- distinct(data, run_id, runtime)
  sides <- map(list(...), \(both) if_else(facts$runtime == "box", both[1], both[2]))
  analysis_of(data, environment = tibble(run_id = facts$run_id, !!!sides))
}

test_that("each difference names both sides, in single and pooled results", {
  analysis <- seen(blas = c("reference", "OpenBLAS"), mpi = c("4.1", "4.1"), threads = c("1", "2"))
  expected <- "BLAS: reference vs OpenBLAS; threads: 1 vs 2"
  expect_identical(c(analysis$comparisons$confounders, analysis$summary$confounders), rep(expected, 3))
})

test_that("an unknown fact is no confounder", {
  expect_identical(seen(blas = c("", "OpenBLAS"))$summary$confounders, "")
})

test_that("of settings, only the words that differ are shown", {
  analysis <- seen(mpi_settings = c("a=1 b=2 c=3", "b=2 a=1"), transport = c("tcp self", "self tcp"))
  expect_identical(analysis$summary$confounders, "MPI settings: c=3 vs (none)")
})

test_that("a long value is cut to where it differs", {
  masks <- paste(strrep("0-1 ", 500), c("7", "8"))
  expect_match(seen(cpu_masks = masks)$summary$confounders, "^CPU masks: [.]{3}.{20}7 vs [.]{3}.{20}8$")
})

test_that("different work withholds the verdict on run time alone", {
  analysis <- seen(work = c("900", "1000"))
  expect_identical(analysis$comparisons$verdict, c("inconclusive", "equivalent"))
  expect_match(analysis$comparisons$note[1], "different amounts of work")
  expect_true(is.na(analysis$comparisons$overhead_pct[1]))
  expect_equal(nrow(analysis$totals), 0)
  expect_identical(seen(work = c("900", "900"))$comparisons$verdict[1], "equivalent")
})

test_that("a whole run's facts hold for all its cells, bar its work and its tuning", {
  part <- function(...) launches(native = base_values, box = base_values * wobble, paired = FALSE, ...)
  whole <- bind_rows(
    part(), part(size = 2000), part(benchmark = "randomaccess", metric = "MPIRandomAccess_GUPs"),
    part(benchmark = "stream", metric = "StarSTREAM_Triad")
  ) |>
    mutate(run_id = str_extract(run_id, "[a-z]+-[0-9]+$"))
  facts <- distinct(whole, run_id, runtime) |>
    transmute(run_id, executable = runtime, tuning = runtime, work = if_else(runtime == "box", "900", "1000"))
  analysis <- analysis_of(whole, environment = facts)
  for (rows in analysis[c("comparisons", "summary")]) {
    expect_setequal(rows$benchmark, c("hpl", "randomaccess", "stream"))
    own <- c(hpl = "; tuning: box vs native", randomaccess = "; work: 900 vs 1000", stream = "")
    expect_identical(rows$confounders, paste0("executable: box vs native", own[rows$benchmark]))
  }
})

test_that("a fact that changed on both sides during the study is named", {
  facts <- distinct(data, run_id, block) |>
    transmute(
      run_id,
      executable = if_else(block > 2, "new", "old"), mpi_settings = if_else(block > 3, "a=1 b=2", "a=1"),
      work = if_else(block > 2, "900", "1000")
    )
  expect_identical(
    analysis_of(data, environment = facts)$summary$confounders,
    "executable: new or old, varying between launches; MPI settings: (none) or b=2, varying between launches"
  )
})
