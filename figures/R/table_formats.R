# Formats a study_table() as HTML, Markdown or LaTeX.

# A browser is slow with longer tables. The CSV and LaTeX files have every row.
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

html_grid <- function(shown, label) {
  kinds <- column_kinds(shown)
  styled <- function(text, class) paste0("<span class=\"", class, "\">", text, "</span>")
  cells <- pmap(list(map(shown, as_html), kinds, names(shown)), function(text, kind, name) {
    if (str_ends(name, "[Vv]erdict")) {
      return(styled(text, paste("verdict", str_remove(text, "[*]$"))))
    }
    if (kind == "prose") styled(text, "prose") else text
  })
  # The style sheet draws a rule above each row where the first column's value changes.
  first <- shown[[1]]
  starts <- anyDuplicated(first) > 0 & first != lag(first, default = first[1])
  cells[[1]] <- if_else(starts, styled(cells[[1]], "starts"), cells[[1]])
  tagged <- function(tag, text, kind) {
    side <- if_else(kind == "number", "right", "left")
    paste0("<", tag, " style=\"text-align:", side, ";\">", text, "</", tag, ">", recycle0 = TRUE)
  }
  rows <- do.call(paste0, unname(map2(cells, kinds, tagged, tag = "td")))
  c(
    paste0("<table aria-label=\"", as_html(label), "\">"),
    "<thead>", "<tr>", tagged("th", as_html(names(shown)), kinds), "</tr>", "</thead>",
    "<tbody>", paste0("<tr>", rows, "</tr>"), "</tbody>", "</table>"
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
    "<div class=\"scroll\" tabindex=\"0\">", html_grid(shown, table$caption), "</div>"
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

latex_table <- function(table) {
  shown <- without_empty_columns(table$shown)
  kinds <- column_kinds(shown)
  # The columns that wrap share the width that the others leave, on a line of about 150 characters.
  widths <- map2_dbl(shown, names(shown), \(text, name) max(nchar(c(text, name))) + 2)
  share <- max(0.1, (1 - sum(widths[kinds != "prose"]) / 150) / sum(kinds == "prose") - 0.02)
  prose <- sprintf("p{%.2f\\linewidth}", pmin(share, widths / 120))
  columns <- if_else(kinds == "prose", prose, if_else(kinds == "number", "r", "l"))
  caption <- as_latex(paste(table$caption, table$key))
  rows <- function(cells) paste0(do.call(paste, c(unname(map(cells, as_latex)), sep = " & ")), "\\\\")
  header <- c("\\toprule", rows(as.list(names(shown))), "\\midrule")
  c(
    "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,longtable}.",
    "% A wide table wants a landscape page.",
    "\\begingroup\\scriptsize\\setlength{\\tabcolsep}{3pt}",
    paste0("\\begin{longtable}{", paste(columns, collapse = ""), "}"),
    paste0("\\caption{", caption, "}\\label{tab:", table$name, "}\\\\"),
    header, "\\endfirsthead", header, "\\endhead",
    rows(shown), "\\bottomrule", "\\end{longtable}", "\\endgroup"
  )
}
