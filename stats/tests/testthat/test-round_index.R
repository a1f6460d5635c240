# Writes the rows as a table, and returns the index that Python would give for it.
indexed <- function(rows, dir, version = "1") {
  file <- file.path(dir, "rounds.csv")
  write_study_table(rows, file)
  lines <- readLines(file)
  parts <- tibble(run_id = rows$run_id, line = lines[-1]) |>
    summarise(size = sum(nchar(line) + 1), digest = rlang::hash(line), .by = run_id) |>
    mutate(offset = nchar(lines[1]) + 1 + cumsum(size) - size)
  index <- list(
    launches = as.list(parts), table_size = file.size(file), modified = as.numeric(file.mtime(file)),
    remembered = file.path(dir, "remembered"), version = version
  )
  jsonlite::write_json(index, file.path(dir, "m.rounds.json"), auto_unbox = TRUE, digits = I(17))
  read_rounds(dir, "rounds", file.path(dir, "m"))
}

test_that("only changed launches are read, in batches, and the ratios are those of the whole table", {
  dir.create(dir <- tempfile())
  rows <- expand_grid(run_id = paste0(c("own", "base", "control"), rep(1:4, each = 3)), round = 1:6) |>
    mutate(metric = "elapsed_s", value = 1 + (row_number() * 7) %% 11 / 8)
  # The fifth block ran whole, and the first has no control.
  pairs <- tibble(
    run_id = paste0("own", 1:5), baseline_run_id = paste0("base", 1:5),
    control_run_id = c(NA, paste0("control", 2:5)), metric = "elapsed_s", sign = 1
  )
  local_mocked_bindings(batch_bytes = 200)
  launches_read <- function(rows, ...) {
    seen <- character()
    sum_up <- function(pairs, rounds) {
      seen <<- union(seen, rounds$run_id)
      pair_ratios(pairs, rounds)
    }
    expect_equal(from_rounds(indexed(rows, dir, ...), pairs, sum_up), pair_ratios(pairs, rows))
    seen
  }
  expect_length(launches_read(rows), 11)
  expect_length(launches_read(rows), 0)
  rows$value[rows$run_id == "control3"] <- 5
  expect_setequal(launches_read(rows), c("own3", "base3", "control3"))
  expect_length(launches_read(rows, version = "2"), 11)
  writeLines("damaged", file.path(dir, "remembered"))
  expect_length(launches_read(rows, version = "2"), 11)
  pairs$sign <- -1
  expect_length(launches_read(rows, version = "2"), 11)
})
