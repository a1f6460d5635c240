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
  knitr::kable(
    as_tibble(cells), "html",
    col.names = as_html(names(shown)), align = if_else(kinds == "number", "r", "l"), escape = FALSE,
    table.attr = paste0("aria-label=\"", as_html(label), "\"")
  ) |>
    str_remove_all("(?<=;\">) | (?=</t[dh]>)") # kable pads each cell, and the spaces would be copied with it.
}

html_table <- function(table) {
  shown <- without_empty_columns(head(table$shown, most_page_rows))
  cut <- nrow(table$shown) > nrow(shown)
  caption <- paste0(
    as_html(table$caption),
    if (cut) paste(" Here are", most_page_rows, "of", show_count(nrow(table$shown)), "rows; all are in"),
    " <span class=\"file\">tables/", table$name, ".csv</span>"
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

# kable escapes the characters that are commands in LaTeX. These others would be typeset as a different glyph,
# or stop pdflatex. A * at the start of a row would be read as part of the line break before it.
latex_glyphs <- c(
  "-(?=-)" = "-{}", ",(?=,)" = ",{}", "(?m)^[*]" = "{*}", "<" = "\\\\textless{}", ">" = "\\\\textgreater{}",
  "[|]" = "\\\\textbar{}", "`" = "\\\\textasciigrave{}", "\"" = "\\\\textquotedbl{}",
  "'" = "\\\\textquotesingle{}", set_names(c("$-$", "\\\\textmu{}"), c("\u2212", "\u00b5"))
)

latex_grid <- function(cells, ...) {
  knitr::kable(mutate(cells, across(everything(), one_line)), "latex", booktabs = TRUE, linesep = "", ...) |>
    str_replace_all(latex_glyphs)
}

# Only some versions of kable escape a caption, so it is escaped as the one cell of a table.
latex_text <- function(text) str_match(latex_grid(tibble(text)), "midrule\n(.*)\\\\\\\\\n")[, 2]

latex_table <- function(table) {
  shown <- without_empty_columns(table$shown)
  kinds <- column_kinds(shown)
  # The columns that wrap share the width that the others leave, on a line of about 150 characters.
  widths <- map2_dbl(shown, names(shown), \(text, name) max(nchar(c(text, name))) + 2)
  share <- max(0.1, (1 - sum(widths[kinds != "prose"]) / 150) / sum(kinds == "prose") - 0.02)
  prose <- sprintf("p{%.2f\\linewidth}", pmin(share, widths / 120))
  columns <- if_else(kinds == "prose", prose, if_else(kinds == "number", "r", "l"))
  caption <- latex_text(paste(table$caption, table$key))
  grid <- latex_grid(
    shown,
    align = columns, longtable = TRUE,
    toprule = paste0("\\caption{", caption, "}\\label{tab:", table$name, "}\\\\\n\\toprule")
  )
  c(
    "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,longtable}.",
    "% A wide table wants a landscape page.",
    "\\begingroup\\scriptsize\\setlength{\\tabcolsep}{3pt}",
    # The header is repeated on each page.
    str_replace(grid, "(?s)\\\\toprule.*?\\\\midrule\n", "\\0\\\\endfirsthead\n\\0\\\\endhead\n"),
    "\\endgroup"
  )
}
