# Text as text, in each language that the report is written in. Each gives one line.

as_html <- function(text) {
  str_replace_all(
    one_line(text),
    c("&" = "&amp;", "<" = "&lt;", ">" = "&gt;", "\"" = "&quot;", "'" = "&#39;", "`" = "&#96;")
  )
}

# Markdown has no escape for the start of a line, so callers put a mark of their own there.
as_markdown <- function(text) {
  str_replace_all(one_line(text), "[\\\\`*_\\[\\]<>|$&~#{}^@]|:(?=\\S)", "\\\\\\0")
}

latex_words <- c(
  "\\" = "\\textbackslash{}", "~" = "\\textasciitilde{}", "^" = "\\textasciicircum{}", "<" = "\\textless{}",
  ">" = "\\textgreater{}", "|" = "\\textbar{}", "`" = "\\textasciigrave{}", "\"" = "\\textquotedbl{}",
  "'" = "\\textquotesingle{}", "[" = "{[}", "]" = "{]}", "*" = "{*}", "-" = "-{}", "," = ",{}"
)

as_latex <- function(text) {
  escape <- function(found) coalesce(unname(latex_words[found]), paste0("\\", found))
  # Doubled hyphens and commas would become ligatures.
  str_replace_all(one_line(text), "[\\\\~^<>|`\"'\\[\\]*&%$#_{}]|-(?=-)|,(?=,)", escape) |>
    str_replace_all(fixed(set_names(
      c("$-$", "\\textmu{}", "\\dag{}", "\\ldots{}"), c("\u2212", "\u00b5", dagger, "\u2026")
    )))
}

# A spreadsheet would run these as formulas.
as_csv_text <- function(text) str_replace(one_line(text), "^(?=[=+@-])", "'")
