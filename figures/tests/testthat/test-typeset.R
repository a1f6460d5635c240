test_that("a paragraph wraps to its width and stops after its most lines", {
  lines <- function(...) on_paper(paragraph(..., size = 10)$height / paragraph("x", 1, 10)$height)
  expect_equal(lines("", 3), 0)
  expect_equal(lines(c("two", "words"), 3, bold = c(TRUE, FALSE)), 1)
  expect_gt(lines(strrep("word ", 100), 3), 9)
  expect_equal(lines(strrep("word ", 100), 3, most = 2), 2)
})

test_that("text that is too wide loses its middle", {
  on_paper({
    fitted <- fit_text(c("short", paste0("a", strrep("W", 200), "z")), 1, 10)
    expect_true(all(text_width(fitted, 10) <= 1))
  })
  expect_equal(fitted[1], "short")
  expect_match(fitted[2], "^aW*\u2026W*z$")
})
