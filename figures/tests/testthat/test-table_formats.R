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
  expect_match(html, "text-align:right;\">&lt;0.001</td>", fixed = TRUE)
})

test_that("a LaTeX row can start with any character, and the header repeats", {
  table <- table_of(A_1 = c("[x]", "*y", "--z\n\\midrule"), B = "\u22121 \u00b5s")
  latex <- paste(latex_table(table), collapse = "\n")
  for (row in c("{}[x]", "{*}y", "-{}-z \\textbackslash{}midrule")) {
    expect_match(latex, paste0("\n", row, " & $-$1 \\textmu{}s\\\\\n"), fixed = TRUE)
  }
  expect_match(latex, "\\endfirsthead\n\\toprule\nA\\_1 & B\\\\\n\\midrule\n\\endhead\n", fixed = TRUE)
})
