history_of <- function(...) {
  cells <- imap(list(...), \(values, number) {
    mutate(history_cells(study_of(values), "headline"), study = number)
  })
  study_history(bind_rows(cells), study_settings())
}
cell <- function(slowdown, ...) launches(native = base_values, box = base_values / slowdown * wobble, ...)
both <- bind_rows(cell(1), cell(2, ppn = 2L))

test_that("a cell that is missing on one night moves nothing", {
  found <- history_of(both, both, cell(1), both)
  expect_equal(
    found$points$overhead_pct,
    rep(100 * (sqrt(2) / exp(mean(log(wobble))) - 1), 4),
    tolerance = 1e-6
  )
  expect_equal(nrow(found$changes), 0)
})

test_that("studies of other cells are not compared, and a real change is", {
  found <- history_of(cell(1), cell(1), cell(2, size = 9), cell(3, size = 9))
  expect_equal(found$points$period, c(1, 1, 2, 2))
  expect_equal(
    as.list(found$changes[c("study", "since", "change_pct")]),
    list(study = 4, since = 3, change_pct = 50)
  )
})
