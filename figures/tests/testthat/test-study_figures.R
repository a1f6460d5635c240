test_that("a scaling line joins sizes only where the plan grew them with the nodes, and says so", {
  launches <- mutate(made_up(nodes = 1:3, ppn = 1L), size = 1000 * nodes)
  expect_null(figures_of(view_of(launches))$scaling)
  grown <- figures_of(view_of(launches, plan = planned(launches)))
  expect_match(panels_of(grown$scaling), "size follows nodes")
})

test_that("40 node counts and 8 runtimes give few figures, which say what they leave out", {
  launches <- made_up(set_names(rep(1, 8), c("native", letters[1:7])), nodes = 1:40, blocks = 2)
  figures <- figures_of(view_of(launches))
  expect_lte(length(figures), 8)
  expect_match(figures[["hpl-ppn"]]$caption, "the smallest and largest of 40 node counts")
  expect_equal(nrow(drawn(figures$scaling)), nrow(launches))
  expect_s3_class(lay_out(figures[["overhead-by-cell"]]), "gtable")
})

test_that("thin or odd data lays out with no warning, and prints no NA", {
  studies <- thin_studies()
  for (name in names(studies)) {
    expect_no_warning({
      view <- view_of(studies[[name]])
      figures <- study_figures(view)
      walk(figures, lay_out)
      tables <- study_tables(view)
      text <- c(
        scope_line(view), headline(view), machine_line(view), unlist(answer(view)$table),
        unlist(c(cautions(view), findings(view))),
        unlist(map(tables, html_table)), unlist(map(figures, \(one) c(one$caption, one$alt)))
      )
    })
    expect_equal(str_subset(unname(text), "\\b(NA|NaN|Inf|NULL)\\b"), character(), label = name)
  }
})
