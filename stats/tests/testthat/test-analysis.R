test_that("comparisons.csv starts with its fixed columns", {
  dir <- folder_of(launches(native = 1, box = 2))
  write_analysis(analyse(read_study(dir)), dir)
  lines <- readLines(file.path(dir, "comparisons.csv"))
  expect_match(lines[1], paste0(
    "^benchmark,nodes,ppn,threads,threading,size,metric,runtime,baseline,n,baseline_mean,runtime_mean,",
    "overhead_pct,ci_low_pct,ci_high_pct,p_worse,p_worse_welch,p_adjusted,p_equivalent,p_noninferior,",
    "verdict,confounders,"
  ))
  expect_match(lines[2], "hpl,1,1,1,divided,1000,HPL_Tflops,box,native,1,1,2,-50,,,,,,,,inconclusive,,")
})

test_that("nothing to compare gives tables with no rows", {
  for (study in list(read_study(tempfile()), study_of(launches(native = 1:3)))) {
    expect_no_warning(analysis <- analyse(study))
    expect_equal(sum(map_int(analysis, nrow)), 0)
    expect_named(analysis$summary, table_columns$summary)
  }
})

test_that("whatever is missing, each row has a test or a note, and the rows' order does not matter", {
  set.seed(3)
  whole <- expand_grid(ppn = 1:2, metric = c("HPL_Tflops", "elapsed_s")) |>
    pmap(\(...) launches(native = rlnorm(4), a = rlnorm(4), b = rlnorm(4), ...)) |>
    bind_rows()
  for (kept in c(1, 2, 4, 8, 12, 20, 30, 40)) {
    data <- mutate(slice_sample(whole, n = kept), block = if_else(runif(kept) < 0.2, NA, block))
    expect_no_warning(analysis <- analysis_of(data))
    rows <- bind_rows(analysis$comparisons, analysis$summary)
    expect_true(all(rows$verdict %in% verdict_levels & (!is.na(rows$p_adjusted) | nzchar(rows$note))))
    expect_false(any(grepl("\\bNA\\b", rows$note)))
    expect_equal(compared(slice_sample(data, prop = 1)), analysis$comparisons)
  }
})
