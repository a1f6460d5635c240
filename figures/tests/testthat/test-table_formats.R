table_of <- function(...) study_table("t", "s", "A caption.", tibble(...))[[1]]

test_that("the page shows 400 rows and says so, and LaTeX has them all", {
  table <- table_of(Name = paste0("row", 1:401), Empty = "")
  html <- paste(html_table(table), collapse = "")
  expect_equal(str_count(html, "row\\d+"), 400)
  expect_match(html, "400 of 401 rows")
  expect_false(str_detect(html, "Empty"))
  expect_equal(sum(str_count(latex_table(table), "row\\d+")), 401)
})

test_that("every kind of HTML cell, and the header, is escaped", {
  table <- table_of(`<i>` = c("<b>", "<b>", "a"), Verdict = "\"><b>", Prose = strrep("<b> ", 9), n = "<0.001")
  html <- paste(html_table(table), collapse = "")
  expect_false(str_detect(html, "<[bi0]"))
  expect_match(html, "<td class=\"number\" data-name=\"n\">&lt;0.001</td>", fixed = TRUE)
})
