# Formats a study_table() as HTML or Markdown.

# A browser is slow with longer tables. The CSV and LaTeX files have every row.
most_page_rows <- 400

# "number" columns align right, "prose" columns wrap, and "word" columns do neither.
column_kinds <- function(shown) {
  map_chr(shown, function(text) {
    text <- text[nzchar(text)]
    number <- str_detect(text, "^([-+\u2212\u2020<>0-9.,%/e()\\[\\] ]| to |no test|any amount)+$")
    if (length(text) > 0 && all(number)) "number" else if (any(nchar(text) > 24)) "prose" else "word"
  })
}

without_empty_columns <- function(shown) shown[map_lgl(shown, \(text) any(nzchar(text)))]

# The columns up to the runtime's say what a row is about. If `wanted`, all but that one become `headings`.
with_headings <- function(shown, wanted) {
  above <- seq_len(match("Runtime", names(shown), 1) - 1)
  if (!wanted || length(above) == 0) {
    return(list(shown = shown, headings = character(nrow(shown))))
  }
  list(shown = shown[-above], headings = do.call(join_words, unname(as.list(shown[above]))))
}

starts_heading <- function(headings) nzchar(headings) & headings != lag(headings, default = "")

# About the least width of a table on the page, in rem, with the widest of the usual fonts.
html_width <- function(shown) {
  longest <- \(texts) max(nchar(texts, "width"))
  letters <- map_dbl(shown, longest)
  letters[column_kinds(shown) == "prose"] <- 18
  is_verdict <- str_ends(names(shown), "[Vv]erdict")
  sum(0.9 + is_verdict + pmax(0.48 * letters, 0.56 * map_dbl(str_split(names(shown), " "), longest)))
}

# A table that is wider than this gives its first columns as headings, so that it fits a laptop and a page.
most_plain_rem <- 48

html_cells <- function(text, kind, name) {
  text <- as_html(text)
  if (str_ends(name, "[Vv]erdict")) {
    text <- paste0("<span class=\"verdict ", str_remove(text, "[*]$"), "\">", text, "</span>")
  }
  paste0("<td class=\"", kind, "\" data-name=\"", as_html(name), "\">", text, "</td>")
}

# Remarks get a line of their own. Where even the rest is too wide, the style sheet makes a card of each row.
html_grid <- function(shown, label) {
  remarks <- if (ncol(shown) > 1 && "Remarks" %in% names(shown)) shown$Remarks else character(nrow(shown))
  if (any(nzchar(remarks))) shown$Remarks <- NULL
  laid <- with_headings(shown, html_width(shown) > most_plain_rem)
  shown <- laid$shown
  kinds <- column_kinds(shown)
  line <- function(when, class, tag, text) {
    note_if(when, sprintf(
      "<tr class=\"%s\"><%s colspan=\"%d\">%s</%s></tr>", class, tag, ncol(shown), as_html(text), tag
    ))
  }
  # A rule is drawn above each row where the first column's value changes.
  first <- shown[[1]]
  starts <- anyDuplicated(first) > 0 & !nzchar(laid$headings) & first != lag(first, default = first[1])
  rows <- paste0(
    line(starts_heading(laid$headings), "heading", "th", laid$headings),
    if_else(starts, "<tr class=\"starts\">", "<tr>"),
    do.call(paste0, unname(pmap(list(shown, kinds, names(shown)), html_cells))), "</tr>",
    line(nzchar(remarks), "remark", "td", remarks)
  )
  c(
    sprintf("<div class=\"scroll grid\" tabindex=\"0\" style=\"--needs: %.0f\">", html_width(shown)),
    paste0("<table aria-label=\"", as_html(label), "\">"),
    "<thead>", "<tr>", paste0("<th class=\"", kinds, "\">", as_html(names(shown)), "</th>"), "</tr>",
    "</thead>", "<tbody>", rows, "</tbody>", "</table>", "</div>"
  )
}

# `folder` holds the table's CSV file.
html_table <- function(table, folder = "tables/") {
  shown <- without_empty_columns(head(table$shown, most_page_rows))
  cut <- nrow(table$shown) > nrow(shown)
  caption <- paste0(
    as_html(table$caption),
    if (cut) paste(" Here are", most_page_rows, "of", show_count(nrow(table$shown)), "rows; all are in"),
    " <span class=\"file\">", folder, table$name, ".csv</span>"
  )
  grid <- c(
    if (nzchar(table$key)) paste0("<p class=\"caption\">", as_html(table$key), "</p>"),
    html_grid(shown, table$caption)
  )
  names <- paste0(" class=\"table\" id=\"table-", table$name, "\">")
  if (table$folded) {
    c(paste0("<details", names, "<summary>", caption, "</summary>"), grid, "</details>")
  } else {
    c(paste0("<div", names, "<p class=\"caption\">", caption, "</p>"), grid, "</div>")
  }
}

markdown_table <- function(table) {
  shown <- without_empty_columns(table$shown)
  line <- function(text) paste0("| ", text, " |")
  c(
    as_markdown(table$caption), "",
    line(paste(as_markdown(names(shown)), collapse = " | ")),
    line(paste(if_else(column_kinds(shown) == "number", "---:", "---"), collapse = " | ")),
    line(do.call(paste, c(unname(map(shown, as_markdown)), sep = " | "))), ""
  )
}
