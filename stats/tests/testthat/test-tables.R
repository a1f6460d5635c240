file_of <- function(...) {
  file <- tempfile("a\nb")
  writeLines(c(...), file)
  file
}

test_that("an absent table has its columns and no rows", {
  runs <- read_study_table(tempfile(), "runs")
  expect_named(runs, names(column_types("runs")))
  expect_equal(nrow(runs), 0)
  expect_type(runs$started, "double")
})

test_that("names stay text, sizes pass 32 bits and ranks are filled in", {
  file <- file_of(
    "runtime,benchmark,nodes,ppn,size,metric,value",
    paste0(c("NA", "1e3", "T"), ",hpl,2,3,34359738369,x,1")
  )
  table <- read_study_table(file, "measurements")
  expect_identical(table$runtime, c("NA", "1e3", "T"))
  expect_identical(table$size[1], 2^35 + 1)
  expect_identical(table$ranks[1], 6L)
})

test_that("a broken table is bad input that names the cause", {
  read <- function(...) read_study_table(file_of(...), "plan")
  expect_error(read("run_id;runtime;benchmark"), "Bad input.*no column 'run_id'")
  expect_error(read("run_id,runtime,benchmark,block", "a,b,c,1.5"), "row 2: block is '1.5'")
  expect_error(read("run_id,runtime,benchmark", "a,b"), "row 2: 2 columns")
})

test_that("writing leaves unknowns empty, sizes whole and nothing else behind", {
  dir <- folder_of(tibble(size = 1e5, p = NA_real_, q = NaN, paired = TRUE))
  expect_identical(readLines(file.path(dir, "measurements.csv"))[2], "100000,,,true")
  expect_identical(list.files(dir, all.files = TRUE, no.. = TRUE), "measurements.csv")
  expect_error(write_study_table(tibble(a = 1), file.path(dir, "measurements.csv", "a.csv")), "Cannot write")
})

test_that("the apostrophe that guards a formula is removed on reading, and written once", {
  lines <- c("metric,label,unit,better", "'=a,'+b,'-c,'@d", "'quoted',it's,a'=b,x-y")
  table <- read_study_table(file_of(lines), "metrics")
  expect_identical(unlist(table[1, ], use.names = FALSE), c("=a", "+b", "-c", "@d"))
  expect_identical(readLines(write_study_table(table, tempfile())), lines)
  expect_identical(readLines(write_study_table(tibble(a = "'=a", size = -1), tempfile()))[2], "'=a,-1")
})
