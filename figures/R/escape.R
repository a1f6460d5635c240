# Escapes users' text for the page and the summary. Each function returns one line for each text.

as_html <- function(text) htmltools::htmlEscape(one_line(text), attribute = TRUE)

# Markdown has no escape for the start of a line, so callers put a mark of their own there.
as_markdown <- function(text) {
  str_replace_all(one_line(text), "[\\\\`*_\\[\\]<>|$&~#{}^@]|:(?=\\S)", "\\\\\\0")
}
