# Pandoc reads each language back; what it finds must be the text, and no markup.
read_back <- function(text, language) {
  file <- tempfile()
  writeLines(text, file, useBytes = TRUE)
  tree <- system2(rmarkdown::pandoc_exec(), c("-f", language, "-t", "json", file), stdout = TRUE)
  map_chr(jsonlite::parse_json(tree)$blocks, function(block) {
    parts <- function(inlines) {
      paste(map_chr(inlines, function(one) {
        switch(one$t,
          Str = one$c,
          Space = " ",
          Span = parts(one$c[[2]]),
          paste0("<<", one$t, ">>")
        )
      }), collapse = "")
    }
    parts(block$c)
  })
}

set.seed(1)
pieces <- c(strsplit("\\`*_[]()<>|$&~#{}^@%!:;=+-,./\"' a1", "")[[1]], "<b>", "&amp;", "--", "```", "\\input")
texts <- str_squish(paste0("x", replicate(300, paste(sample(pieces, 10, TRUE), collapse = "")), "x"))

test_that("text stays text in HTML", {
  expect_equal(read_back(paste0("<p>", as_html(texts), "</p>"), "html"), texts)
})

test_that("text stays text in Markdown", {
  paragraphs <- paste0(as_markdown(texts), "\n")
  expect_equal(read_back(paragraphs, "gfm-autolink_bare_uris"), texts)
  expect_equal(read_back(paragraphs, "markdown-smart"), texts)
})

test_that("text stays text in LaTeX", {
  # Pandoc does not know all of LaTeX's names for characters.
  known <- c(textasciigrave = "G", textquotesingle = "S", textbar = "B")
  macros <- c(paste0("\\def\\", names(known), "{", known, "}"), "\\def\\texttt#1{Q}")
  paragraphs <- paste0(as_latex(texts), "\n")
  expect_equal(read_back(c(macros, paragraphs), "latex"), chartr("`\"'|", "GQSB", texts))
})

test_that("a line break cannot end a table's row", {
  expect_equal(as_markdown("a\n|b\r\n"), "a \\|b")
})
