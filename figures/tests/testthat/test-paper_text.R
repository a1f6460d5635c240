test_that("text wraps at spaces and hyphens, and keeps its own lines", {
  wrapped <- measuring(wrap_to(c("one two\nthree", "container-hybrid", ""), 0.25, 7))
  expect_equal(wrapped, c("one\ntwo\nthree", "container-\nhybrid", ""))
})

test_that("numbers are thinned from zero outwards, and names never", {
  plot <- ggplot(tibble(x = -10:10), aes(x, x)) + paper_theme(7)
  kept <- function(labels) {
    scaled <- plot + scale_x_continuous(breaks = -9:9, labels = labels)
    keep(labels_in(measuring(with_thinned_numbers(ggplotGrob(scaled), 1.5)), x_axes), nzchar)
  }
  expect_true("0%" %in% kept(paste0(-9:9, "%")))
  expect_true(length(kept(paste0(-9:9, "%"))) %in% 3:7)
  expect_equal(kept(letters[1:19]), letters[1:19])
})

test_that("a legend in one row gets more, whether its scale or its plot asked for the row", {
  plot <- ggplot(tibble(x = paste("A long name", 1:6)), aes(x, x, fill = x)) + theme_study() + paper_theme(7)
  row <- guide_legend(nrow = 1)
  for (wide in list(plot + guides(fill = row), plot + scale_fill_discrete(guide = row))) {
    layout <- measuring(ggplotGrob(with_narrow_legends(wide, ggplotGrob(wide), 3)))
    box <- detect(layout$grobs[str_starts(layout$layout$name, "guide-box")], inherits, "gtable")
    expect_lt(measuring(fixed_length(box$widths)), 3)
  }
})
