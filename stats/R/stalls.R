# A trimmed mean hides a runtime that is slow in only a few rounds. This finds those by their total time.

# `rows` have the columns of estimate_cells(). The total must pass the margin, and stand out from the trimmed
# mean. Less proof is asked where the trimmed mean is within the margin, since a wrong `equivalent` is then at
# stake.
has_stalls <- function(rows, settings) {
  bound <- log1p(settings$margin)
  gap <- rows$total_estimate - rows$estimate
  doubtful <- rows$estimate < bound &
    (gap > 2 * rows$gap_se | rows$total_estimate > 2 * bound & gap > rows$gap_se / 2)
  coalesce(
    rows$total_estimate > bound & gap > bound / 4 & (doubtful | gap > pmax(bound, 3 * rows$gap_se)), FALSE
  )
}

# Where a runtime stalls, its total time takes the place of the trimmed mean. Some benchmarks print the best
# of several trials, so their stalls show only in `run_times`, the rows of elapsed_s, which match `rows` in
# `by`.
allow_for_stalls <- function(rows, run_times, by, settings) {
  stalled <- run_times[has_stalls(run_times, settings), c(by, "total_estimate")]
  own <- has_stalls(rows, settings)
  left_join(rows, rename(stalled, run_time_stalls = total_estimate), by = by) |>
    mutate(
      stalls = own, run_time_stalls = if_else(metric %in% start_up_metrics, NA_real_, run_time_stalls),
      estimate = if_else(own, total_estimate, estimate), se = if_else(own, total_se, se),
      df = if_else(own, total_df, df)
    )
}

start_up_metrics <- c("launch_s", "first_round_s")

stall_notes <- function(judged) {
  join_notes(
    note_if(judged$stalls, "it stalls in some rounds, so the overhead is that of the total time"),
    note_if(
      !judged$stalls & !is.na(judged$run_time_stalls),
      sprintf(
        "it stalls outside the timed part, and its rounds take %.0f%% longer in all",
        as_percent(judged$run_time_stalls)
      )
    )
  )
}
