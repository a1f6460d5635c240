boxed <- list(list(name = "box", label = "From its file"))

test_that("the caller's label comes before the study's, and that before the runtime's", {
  study <- view_of(made_up(), manifest = list(runtimes = boxed))$study
  expect_equal(runtime_labels(study), c(native = "native", box = "From its file"))
  study$manifest$labels <- list(box = "Ours", gone = "x", native = "")
  expect_equal(runtime_labels(study), c(native = "native", box = "Ours"))
  expect_equal(runtime_labels(study, c(box = "Same", native = "Same")), c(native = "Same", box = "Same #1"))
})

test_that("no figure or table shows a name that has a label, and the CSV files keep the names", {
  labels <- list(native = "Metal", box = "Crate")
  view <- view_of(made_up(c(native = 1, box = 2, again = 1)), manifest = c(controlled, list(labels = labels)))
  texts <- unlist(map(study_figures(view), \(figure) labels_in(lay_out(figure), ".")))
  expect_no_match(c(texts, unlist(map(study_tables(view), "shown"))), "native|box", all = TRUE)
  expect_true(all(c("Crate", "Metal again") %in% texts))
  said <- answer(view)
  expect_no_match(c(said$sentences$text, said$key), "native|box", all = TRUE)
  expect_setequal(report_table(view, "pooled")$runtime, c("again", "box"))
})

test_that("a study gives its title and its authors", {
  manifest <- list(title = "Our\nstudy", authors = list("A", "B"), created = "2026-01-02T03:04:05")
  view <- view_of(made_up(), manifest = manifest)
  expect_equal(c(report_title(view), byline(view)), c("Our study", "A and B \u00b7 2026-01-02"))
})
