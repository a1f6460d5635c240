changed_view <- function(slow, ...) {
  view <- view_of(made_up(c(native = 1.1, box = slow), ...))
  view$changes <- c(compare_studies(view$study, view_of(made_up())$study), against = "monday")
  view
}

test_that("a change is said, drawn and tabled, with the baseline apart", {
  view <- changed_view(1.1 * 1.8, ppn = 1:3)
  said <- change_points(view)
  expect_equal(said$lead, c("box since monday:", "native itself:", "Not compared:"))
  expect_match(
    said$text[1],
    "^Its overhead has grown on HPL .from \\+(49|50)..% to \\+(79|80)..%.* What differs: nothing"
  )
  expect_match(said$text[2], "unpaired across allocations")
  expect_s3_class(ggplot_build(figures_of(view)$changes$plot), "ggplot_built")
  tables <- tables_of(view)
  expect_equal(tables$changes$shown$Runtime, "box")
  expect_equal(tables$`unmatched-cells`$shown$Study, "new")
})

test_that("a study that stands alone, or has not changed, claims no change", {
  expect_equal(nrow(change_points(view_of(made_up()))), 0)
  expect_match(change_points(changed_view(1.65), brief = TRUE)$text, "No pooled change was shown; 0 of 1")
})

test_that("a baseline that got faster is not called a runtime that got slower", {
  view <- view_of(made_up(c(native = 0.8, box = 1.5)))
  view$changes <- c(compare_studies(view$study, view_of(made_up())$study), against = "monday")
  said <- change_points(view)$text[1]
  expect_match(said, "its own time changed by 0.0%, and that of native by \u221220.0%", fixed = TRUE)
  expect_no_match(said, "slower")
})
