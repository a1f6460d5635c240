test_that("texts are found and edited in the parts that are named", {
  layout <- lay_out(figures_of(view_of(made_up()))$overview)
  upper <- function(grob) if (inherits(grob, "text")) grid::editGrob(grob, label = "X") else grob
  edited <- edit_parts(layout, "^axis-l", \(axis) edit_grobs(axis, upper))
  expect_equal(c(labels_in(layout, "^axis-l"), labels_in(edited, "^axis-l")), c("box", "X"))
  expect_equal(labels_in(edited, "^xlab"), "Extra time against native (lower is better)")
})
