history_of <- function(slowdowns, dates = NA) {
  dirs <- map_chr(slowdowns, function(slow) {
    write_study_table(made_up(c(native = 1, box = slow)), file.path(dir <- tempfile(), "measurements.csv"))
    dir
  })
  studies <- tibble(
    dir = dirs,
    measurements = file.path(dirs, "measurements.csv"),
    label = paste0("n", seq_along(dirs)),
    date = dates
  )
  jsonlite::write_json(list(studies = studies), request <- tempfile(), na = "null")
  read_history(read_study(dirs[1]), request)
}

test_that("a step is marked in the figure and the table, by date or by order", {
  for (dates in list(NA, paste0("2026-01-0", c(1, 3, 5), "T03:00:00+00:00"))) {
    history <- history_of(c(1, 1, 1.5), dates)
    expect_match(history_points(history)$lead, "^1. box in n3")
    expect_equal(history_table(history)[[1]]$shown$Change, "+50.0%")
    expect_equal(nrow(layer_data(history_figures(history)[[1]]$plot, 2)), 1)
  }
})

test_that("one study is a history with no change", {
  history <- history_of(1.2)
  expect_equal(history_points(history)$lead, "No change")
  expect_no_error(ggplot_build(history_figures(history)[[1]]$plot))
})
