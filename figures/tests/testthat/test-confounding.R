difference <- function(of, kind, name, weight = 0.2, id = "") {
  tibble(
    runtime = "box", baseline = "native", benchmark = of, nodes = 1L, ppn = 1L, threads = 16L,
    threading = "divided", size = 1000, ranks = 1L, kind, name, id, class = "confounder", weight
  )
}

marks <- function(view) answer(view)$table$mark

test_that("a minor library stars only a verdict that it could explain, and stays on record", {
  view_with <- function(slow, ...) {
    launches <- made_up(c(native = 1, box = slow), "a", "elapsed_s", ppn = 1L)
    view_of(launches, differences = difference("a", "library", ...))
  }
  view <- view_with(1, "libxml2.so")
  expect_equal(marks(view), "")
  expect_no_match(c(headline(view), cautions(view)$lead), "differs|confounded", all = TRUE)
  expect_equal(view$analysis$summary$confounders, "libraries: libxml2.so")
  expect_equal(report_table(view, "confounders")$State, "slight")
  expect_equal(marks(view_with(2, "libxml2.so")), "*")
  expect_equal(marks(view_with(1, "libblas.so", 1, "blas")), "*")
})

test_that("a difference that a search has ruled out or confirmed leaves no star", {
  after <- \(names, ...) searched(..., differences = difference("sort", "variable", names))
  expect_equal(marks(after("C", times = NULL)), "")
  expect_equal(marks(after(c("A", "C"))), "")
  expect_equal(report_table(after("C"), "confounders")$State, "tested")
  # D could not be moved. It matters unless the cause accounts for nearly all of the gap.
  expect_equal(marks(after(c("C", "D"))), "*")
  expect_equal(marks(after(c("C", "D"), times = c(`undo 1` = 1.05))), "")
})

test_that("the confirmed cause comes before the differences", {
  said <- headline(searched(differences = difference("sort", "variable", "D")))
  expect_match(said, "^box is slower on sort [^ ]* In fresh launches .* box also differs from native in var")
})
