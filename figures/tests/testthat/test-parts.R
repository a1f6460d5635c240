view <- view_of(made_up())

test_that("a figure is a ggplot and a table is a tibble, rounded or not", {
  expect_true(inherits(report_figure(view, "overview"), "ggplot"))
  expect_identical(report_table(view, "pooled"), view$analysis$summary)
  expect_match(report_table(view, "pooled", rounded = TRUE)$Overhead, "^[+](49|50)[.].%$")
})

test_that("an unknown name is refused with the names that exist", {
  expect_error(report_figure(view, "scaling"), "no figure 'scaling'. It has: overview, ")
  expect_error(report_table(view, "poled"), "no table 'poled'. It has: answer, pooled, ")
})

test_that("figures and tables are saved in a new folder, whatever its name", {
  dir <- tempfile("100%d ")
  save_figure(figures_of(view)$overview, dir)
  save_table(tables_of(view)$pooled, dir)
  expect_setequal(list.files(dir), c("overview.png", "overview.pdf", "pooled.csv", "pooled.tex"))
  expect_identical(readChar(file.path(dir, "overview.pdf"), 4, useBytes = TRUE), "%PDF")
})
