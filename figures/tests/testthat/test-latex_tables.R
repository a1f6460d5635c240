latex_of <- function(..., width = 221) {
  paste(latex_table(study_table("t", "s", "A\ncaption.", tibble(...))[[1]], width), collapse = "\n")
}

test_that("a table is one tabular with no caption, and a row can start with any character", {
  latex <- latex_of(A_1 = c("[x]", "*y", "--z\n\\midrule"), B = "\u22121 \u00b5s")
  for (row in c("{}[x]", "{*}y", "-{}-z \\textbackslash{}midrule")) {
    expect_match(latex, paste0("\n", row, " & $-$1 $\\mu$s\\\\\n"), fixed = TRUE)
  }
  expect_match(latex, "^% For a caption: A caption.\n")
  expect_equal(str_extract_all(latex, "\\\\(begin\\{\\w+\\}|caption)")[[1]], "\\begin{tabular}")
})

test_that("columns that do not fit go below, and none is lost", {
  wide <- set_names(as.list(paste0("1234567", 1:9)), LETTERS[1:9])
  latex <- latex_of(Runtime = "box", !!!wide)
  expect_equal(str_count(latex, "\nbox & "), 3)
  expect_equal(str_extract_all(latex, "1234567\\d")[[1]], unname(unlist(wide)))
  expect_equal(str_count(latex_of(Runtime = "box", !!!wide, width = 452), "\nbox & "), 1)
})

test_that("a table of verdicts drops its lesser columns, and names them", {
  latex <- latex_table(tables_of(view_of(made_up()))$pooled)
  expect_match(latex, "^% Left out to fit, and in pooled.csv: .*p adj.", all = FALSE)
  expect_match(latex, "^Runtime & Overhead & 95.% interval & .*Verdict", all = FALSE)
  expect_match(latex, "multicolumn.*HPL", all = FALSE)
})

test_that("a long word may break", {
  expect_match(latex_of(Name = "a", Hash = strrep("0f", 32)), "parbox.*0\\\\allowbreak\\{\\}f")
})
