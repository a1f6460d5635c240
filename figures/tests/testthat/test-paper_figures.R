test_that("panels that do not fit go below, and none is lost", {
  figure <- figures_of(view_of(made_up(nodes = 1:4)))$`hpl-ppn`
  for (case in list(c(width = 3.3, folds = 2), c(width = 7, folds = 1))) {
    pages <- measuring(paper_pages(figure, case[["width"]]))
    folds <- pages[[1]]$layout$grobs
    expect_length(folds, case[["folds"]])
    expect_equal(word(unlist(map(folds, labels_in, "^strip-t"))), as.character(1:4))
    expect_length(unlist(map(folds, labels_in, "^xlab")), 1)
  }
})

test_that("a panel is wide enough for a value beside its longest bar", {
  plot <- ggplot(tibble(x = 1:2), aes(x, 1)) + geom_point() + facet_wrap(~x) + theme_study()
  across <- function(plot) measuring(panel_room(ggplotGrob(plot), 3.3, 7))$across
  expect_equal(c(across(plot), across(plot + geom_text(label = "4.60", hjust = -0.3))), c(2, 1))
})
