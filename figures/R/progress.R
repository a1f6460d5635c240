# Counts the launches that are finished, pending or lost.

# Returns planned launches with no outcome yet. A waiting retry counts, unless its block already has a value.
pending_launches <- function(study) {
  key <- c(cell_columns, "block", "runtime")
  unstarted <- anti_join(study$plan[key], study$runs, by = key)
  waiting <- filter(study$runs, status == "pending")[key]
  anti_join(distinct(bind_rows(unstarted, waiting)), study$measurements, by = key)
}

failed_launches <- function(study) filter(study$runs, !status %in% c("ok", "pending"))

# Valid launches whose raw output is gone. Older folders have no `traced` column, which reads as NA.
untraced_launches <- function(study) filter(study$runs, status == "ok", !traced)

# Returns the failed launches that no retry replaced. A launch without a block has no retries.
lost_launches <- function(study) {
  done <- filter(study$runs, status == "ok", !is.na(block))
  anti_join(failed_launches(study), done, by = c(cell_columns, "block", "runtime"))
}

# If launches have no run_id, they are counted by assuming that each gave one value of each metric.
count_valid <- function(measurements) {
  unnamed <- filter(measurements, !nzchar(run_id)) |>
    count(across(all_of(c(cell_columns, "runtime", "metric")))) |>
    summarise(n = max(0L, n), .by = all_of(c(cell_columns, "runtime")))
  nrow(distinct(filter(measurements, nzchar(run_id)), runtime, run_id)) + sum(unnamed$n)
}

study_name <- function(study) {
  name <- one_line(paste(unlist(study$manifest[["name"]]), collapse = " "))
  if (nzchar(name)) name else one_line(basename(normalizePath(study$dir, mustWork = FALSE)))
}

scope_line <- function(view) {
  measured <- view$launches
  blocks <- count(distinct(filter(measured, !is.na(block)), cell, block), cell)$n
  join_words(
    how_many(count_valid(view$study$measurements), "valid launch", "valid launches"),
    if (nrow(measured) > 0) {
      join_words(
        how_many(n_distinct(measured$runtime), "runtime"),
        how_many(n_distinct(measured$benchmark), "benchmark"), how_many(n_distinct(measured$cell), "cell"),
        sep = " \u00b7 "
      )
    } else {
      ""
    },
    if (length(blocks) > 0) {
      paste(join_words(
        if (min(blocks) < max(blocks)) show_count(min(blocks)) else "", how_many(max(blocks), "block"),
        sep = " to "
      ), "per cell")
    } else {
      ""
    },
    sep = " \u00b7 "
  )
}
