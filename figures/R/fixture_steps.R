# Builds the table of what each step of setting up a launch's fixtures takes.

is_step <- function(metric) grepl("^step_.+_s$", metric)

steps_table <- function(view) {
  steps <- filter(view$described, is_step(metric))
  if (nrow(steps) == 0) {
    return(NULL)
  }
  totals <- summarise(steps, value = sum(value), .by = c(runtime, run_id)) |>
    mutate(metric = "", metric_label = "All steps")
  rows <- bind_rows(arrange(steps, match(metric, view$metrics$metric)), totals) |>
    summarise(
      launches = n(), median_s = median(value), least_s = min(value), most_s = max(value),
      .by = c(runtime, metric, metric_label)
    ) |>
    arrange(match(runtime, view$study$runtimes))
  study_table(
    "fixture-steps", "launch",
    paste(
      "The steps that set a launch's fixtures up and take them down, over all cells. They are part of its",
      "launch cost, as is starting an encrypted image. What a user does before submitting is not timed."
    ),
    tibble(
      Runtime = rows$runtime, Step = rows$metric_label, Launches = show_count(rows$launches),
      `Median (s)` = show_number(rows$median_s),
      `Range (s)` = paste(show_number(rows$least_s), "to", show_number(rows$most_s))
    ),
    rename(rows, label = metric_label)
  )
}
