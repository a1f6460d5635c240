# Made-up launches of one cell and metric, a vector of values for each runtime. NA is a launch that failed.
launches <- function(..., metric = "HPL_Tflops", benchmark = "hpl", ppn = 1L, size = 1000, paired = TRUE) {
  imap(list(...), \(value, runtime) tibble(runtime, value, block = seq_along(value))) |>
    bind_rows() |>
    filter(!is.na(value)) |>
    mutate(
      run_id = paste(benchmark, ppn, size, runtime, block, sep = "-"), block = if (paired) block else NA,
      benchmark, nodes = 1L, ppn, ranks = ppn, threads = 1L, threading = "divided", size, metric, unit = ""
    )
}

# A results folder with these tables, named as their files are.
folder_of <- function(measurements, ..., manifest = NULL) {
  dir <- tempfile()
  dir.create(dir)
  tables <- list(measurements = measurements, ...)
  iwalk(tables, \(table, name) write_study_table(table, file.path(dir, paste0(name, ".csv"))))
  if (!is.null(manifest)) {
    jsonlite::write_json(manifest, file.path(dir, "manifest.json"), auto_unbox = TRUE, digits = NA)
  }
  dir
}

study_of <- function(...) read_study(folder_of(...))
analysis_of <- function(...) analyse(study_of(...))
compared <- function(...) analysis_of(...)$comparisons

expect_close <- function(actual, expected) {
  expect_equal(as.numeric(actual / expected), rep(1, length(expected)), tolerance = 1e-9)
}

base_values <- c(10.2, 9.7, 10.9, 9.4, 10.1)
wobble <- c(1.01, 0.98, 1.02, 0.995, 0.997)

# A study in rounds. `own` and `base` are matrices of times: a row for each block, and a column for each
# round.
study_in_rounds <- function(own, base, metric = "latency_us", benchmark = "pingpong", ...) {
  tables <- in_rounds(own, base, metric, benchmark)
  study_of(tables$measurements, rounds = tables$rounds, ...)
}

in_rounds <- function(own, base, metric, benchmark = "pingpong", ppn = 1L) {
  as_given <- if (metric == "HPL_Tflops") \(time) 1 / time else identity
  joined <- function(times) {
    if (metric == "elapsed_s") rowMeans(times[, -1]) else as_given(exp(rowMeans(log(times[, -1]))))
  }
  measurements <- launches(
    native = joined(base), box = joined(own), metric = metric, benchmark = benchmark, ppn = ppn
  )
  times <- rbind(base, own)
  rounds <- tibble(
    run_id = measurements$run_id[row(times)], round = c(col(times)), metric, value = as_given(c(times))
  )
  list(measurements = measurements, rounds = rounds)
}

noisy <- function(blocks = 8, rounds = 21, sd = 0.02) matrix(exp(rnorm(blocks * rounds, sd = sd)), blocks)
