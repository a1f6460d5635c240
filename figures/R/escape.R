# Escapes users' text for the page and the summary. Each function returns one line for each text.

as_html <- function(text) htmltools::htmlEscape(one_line(text), attribute = TRUE)

# Markdown has no escape for the start of a line, so callers put a mark of their own there.
as_markdown <- function(text) {
  str_replace_all(one_line(text), "[\\\\`*_\\[\\]<>|$&~#{}^@]|:(?=\\S)", "\\\\\\0")
}

# LaTeX takes these for commands, typesets them as another glyph, or stops at them.
latex_glyphs <- c(
  "\\" = "\\textbackslash{}", "~" = "\\textasciitilde{}", "^" = "\\textasciicircum{}", "<" = "\\textless{}",
  ">" = "\\textgreater{}", "|" = "\\textbar{}", "`" = "\\textasciigrave{}", "\"" = "\\texttt{\\symbol{34}}",
  "'" = "\\textquotesingle{}",
  set_names(
    c("$-$", "$\\mu$", "$\\dagger$", "$\\ddagger$", "$\\times$"),
    c("\u2212", "\u00b5", "\u2020", "\u2021", "\u00d7")
  )
)

as_latex <- function(text) {
  escaped <- function(found) coalesce(unname(latex_glyphs[found]), paste0("\\", found))
  one_line(text) |>
    str_replace_all("[\\\\~^<>|`\"\u2212\u00b5\u2020\u2021\u00d7#$%&_{}]|'(?!s\\b)", escaped) |>
    # Two hyphens or commas would be one glyph, and a row's first [ or * would belong to the line break.
    str_replace_all(c("([-,])(?=\\1)" = "\\1{}", "^\\[" = "{}[", "^[*]" = "{*}"))
}
