# A study_table() as HTML, Markdown, LaTeX and CSV.

# A browser labours over more; the files have every row.
most_page_rows <- 400

# "number" columns align right, "prose" columns wrap, and "word" columns do neither.
column_kinds <- function(shown) {
  map_chr(shown, function(text) {
    text <- text[nzchar(text)]
    number <- str_detect(text, paste0("^([-+\u2212<>0-9.,%/e() ", dagger, "]| to |no test)+$"))
    if (length(text) > 0 && all(number)) "number" else if (any(nchar(text) > 24)) "prose" else "word"
  })
}

without_empty_columns <- function(shown) shown[map_lgl(shown, \(text) any(nzchar(text)))]

paste_columns <- function(columns, sep) do.call(paste, c(unname(as.list(columns)), sep = sep))

html_table <- function(table) {
  shown <- without_empty_columns(head(table$shown, most_page_rows))
  kinds <- column_kinds(shown)
  cells <- pmap(list(shown, kinds, names(shown)), function(text, kind, name) {
    content <- as_html(text)
    if (str_ends(name, "[Vv]erdict")) {
      content <- paste0("<span class=\"verdict ", str_remove(content, "[*]$"), "\">", content, "</span>")
    }
    paste0("<td class=\"", kind, "\">", content, "</td>")
  })
  # A rule above each change of the first column sets its groups apart.
  first <- shown[[1]]
  starts <- anyDuplicated(first) > 0 & first != lag(first, default = first[1])
  cut <- nrow(table$shown) > nrow(shown)
  caption <- paste0(
    as_html(table$caption),
    if (cut) paste(" Here are", most_page_rows, "of", show_count(nrow(table$shown)), "rows; all are in"),
    " <span class=\"file\">tables/", table$name, ".csv</span>"
  )
  grid <- c(
    if (nzchar(table$key)) paste0("<p class=\"caption\">", as_html(table$key), "</p>"),
    "<div class=\"scroll\" tabindex=\"0\">",
    paste0("<table aria-label=\"", as_html(table$caption), "\"><thead><tr>"),
    paste0("<th scope=\"col\" class=\"", kinds, "\">", as_html(names(shown)), "</th>", collapse = ""),
    "</tr></thead><tbody>",
    paste0(if_else(starts, "<tr class=\"starts\">", "<tr>"), paste_columns(cells, ""), "</tr>"),
    "</tbody></table></div>"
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
    line(paste_columns(map(shown, as_markdown), " | ")), ""
  )
}

latex_table <- function(table) {
  shown <- without_empty_columns(table$shown)
  kinds <- column_kinds(shown)
  # Prose shares what the other columns leave of a line of about 150 characters.
  widths <- map2_dbl(shown, names(shown), \(text, name) max(nchar(c(text, name))) + 2)
  share <- max(0.1, (1 - sum(widths[kinds != "prose"]) / 150) / sum(kinds == "prose") - 0.02)
  prose <- sprintf("p{%.2f\\linewidth}", pmin(share, widths / 120))
  columns <- if_else(kinds == "prose", prose, if_else(kinds == "number", "r", "l"))
  line <- function(text) paste0(text, " \\\\")
  header <- c("\\toprule", line(paste(as_latex(names(shown)), collapse = " & ")), "\\midrule")
  c(
    "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,longtable}.",
    "% A wide table wants a landscape page.",
    "\\begingroup\\scriptsize\\setlength{\\tabcolsep}{3pt}",
    paste0("\\begin{longtable}{", paste(columns, collapse = ""), "}"),
    line(paste0("\\caption{", as_latex(paste(table$caption, table$key)), "}\\label{tab:", table$name, "}")),
    header, "\\endfirsthead", header, "\\endhead",
    line(paste_columns(map(shown, as_latex), " & ")),
    "\\bottomrule", "\\end{longtable}", "\\endgroup"
  )
}

csv_table <- function(table) mutate(table$data, across(where(is.character), as_csv_text))
