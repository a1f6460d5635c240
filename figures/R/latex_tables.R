# Sets a study_table() as one plain tabular that fits a paper's column. Lengths are in TeX's points.

# The narrowest that common classes have: those of `article` on A4, with two columns.
column_points <- c(221, 452)
column_gap <- 6

# Computer Modern is wider than the fonts of journals. Its small sizes are wider still, for their height.
letter_ems <- c("[ijl.,:;!'|\\[\\] ]" = 0.32, "[-frstI()]" = 0.4, "[a-ln-vx-z0-9*/_]" = 0.52, "[MW]" = 1.03)
em_points <- c(`7` = 8, `8` = 8.5)

latex_width <- function(text, size = 7) {
  ems <- 0
  for (letters in names(letter_ems)) {
    ems <- ems + letter_ems[[letters]] * str_count(text, letters)
    text <- str_remove_all(text, letters)
  }
  (ems + 0.8 * nchar(text)) * em_points[[as.character(size)]]
}

# A table of verdicts that is too wide loses these, in this order.
spare_columns <- list("Remarks", c("p adj.", "p equiv.", "n"), "Bound", c("Baseline", "Value", "Unit"))

# Turns "+1.0% to +2.0%" into "[1.0, 2.0]".
short_interval <- function(text) {
  note_if(nzchar(text), paste0("[", str_replace(str_remove_all(text, "(?<!e)[+]|%"), " to ", ", "), "]"))
}

# Returns the `least` width of each column, at which its text wraps, and the `most` that it can use.
column_needs <- function(shown) {
  most <- map_dbl(shown, \(text) max(latex_width(unique(text))))
  least <- if_else(column_kinds(shown) == "number", most, pmin(most, if_else(most > 200, 95, 75)))
  header <- map_dbl(str_split(names(shown), " "), \(words) min(75, max(latex_width(words))))
  tibble(least = pmax(least, header), most = pmax(most, latex_width(names(shown))))
}

fits_in <- function(widths, width) sum(widths + column_gap) - column_gap <= width

# Returns the columns of each band. Bands lie below each other, and each repeats the first column.
column_bands <- function(needs, width) {
  others <- seq_len(nrow(needs))[-1]
  for (count in seq_along(others)) {
    across <- ceiling(length(others) / count)
    bands <- map(unname(split(others, (seq_along(others) - 1) %/% across)), \(own) c(1, own)[1:(across + 1)])
    if (fits_in(across_bands(needs$least, bands), width)) break
  }
  if (length(others) == 0) list(1) else bands
}

# The largest of `values` in each place of the bands.
across_bands <- function(values, bands) do.call(pmax, c(map(bands, \(band) values[band]), na.rm = TRUE))

# Gives the spare width to the narrowest columns first.
shared_widths <- function(least, most, width) {
  capped <- \(cap) pmax(least, pmin(most, cap))
  capped(max(0, keep(seq_len(width), \(cap) fits_in(capped(cap), width))))
}

# A word that is too wide, such as a path or a hash, may break anywhere.
latex_wrapped <- function(text, width) {
  words <- str_split(text, " ")
  all <- as.character(unlist(words))
  set <- as_latex(all)
  is_long <- latex_width(all) > 0.9 * width
  letters <- str_split(all[is_long], "")
  set[is_long] <- map_chr(letters, \(one) paste(as_latex(one), collapse = "\\allowbreak{}"))
  map_chr(unname(split(set, rep(seq_along(words), lengths(words)))), paste, collapse = " ")
}

latex_cells <- function(text, width, is_number = FALSE, is_header = FALSE) {
  cells <- as_latex(text)
  wraps <- latex_width(text) > width
  cells[wraps] <- sprintf(
    "\\parbox[%s]{%.0fpt}{\\ragged%s\\strut %s\\strut}", if (is_header) "b" else "t", floor(width),
    if (is_number) "left" else "right", latex_wrapped(text[wraps], floor(width))
  )
  cells
}

latex_band <- function(shown, headings, widths, are_numbers) {
  row <- \(cells) paste0(do.call(paste, c(unname(cells), sep = " & ")), "\\\\")
  own <- seq_along(shown)
  rows <- row(map2(shown, widths[own], latex_cells))
  # A row with an empty first cell continues the one above, and a little space sets such groups apart.
  ends <- !nzchar(shown[[1]]) & nzchar(lead(shown[[1]], default = ""))
  rows[ends] <- paste0(rows[ends], "[3pt]")
  starts <- starts_heading(headings)
  heading <- latex_cells(headings[starts], 0.95 * (sum(widths + column_gap) - column_gap))
  heading <- sprintf("\\multicolumn{%d}{@{}l@{}}{\\itshape %s}\\\\\n", length(widths), heading)
  rows[starts] <- paste0(heading, rows[starts])
  c(row(pmap(list(names(shown), widths[own], are_numbers[own], TRUE), latex_cells)), "\\midrule", rows)
}

latex_table <- function(table, width = column_points[1]) {
  shown <- mutate(without_empty_columns(table$shown), across(everything(), one_line)) |>
    mutate(across(any_of("95% interval"), short_interval))
  fits <- \(shown) fits_in(column_needs(shown)$least, width)
  laid <- with_headings(shown, !fits(shown))
  shown <- laid$shown
  left_out <- character()
  for (spare in if ("Verdict" %in% names(shown) && "Overhead" %in% names(shown)) spare_columns) {
    if (fits(shown)) break
    left_out <- c(left_out, intersect(spare, names(shown)))
    shown <- select(shown, -any_of(spare))
  }
  needs <- column_needs(shown)
  bands <- column_bands(needs, width)
  widths <- shared_widths(across_bands(needs$least, bands), across_bands(needs$most, bands), width)
  are_numbers <- across_bands(column_kinds(shown) != "number", bands) == 0
  is_unwrapped <- all(widths >= across_bands(needs$most, bands))
  size <- if (is_unwrapped && fits_in(widths * em_points[["8"]] / em_points[["7"]], width)) 8 else 7
  body <- map(bands, function(band) {
    c("\\midrule", latex_band(shown[band[!is.na(band)]], laid$headings, widths, are_numbers))
  })
  c(
    paste("%", str_split_1(str_wrap(one_line(paste("For a caption:", table$caption, table$key)), 108), "\n")),
    if (length(left_out) > 0) paste0("% Left out to fit, and in ", table$name, ".csv: ", toString(left_out)),
    "\\begingroup",
    paste0("\\providecommand\\", c("top", "mid", "bottom"), "rule{\\hline}", collapse = ""),
    sprintf("\\fontsize{%d}{%d}\\selectfont\\setlength\\tabcolsep{%dpt}", size, size + 2, column_gap / 2),
    sprintf("\\noindent\\begin{tabular}{@{}%s@{}}", paste(if_else(are_numbers, "r", "l"), collapse = "")),
    "\\toprule", unlist(body)[-1], "\\bottomrule", "\\end{tabular}\\par", "\\endgroup"
  )
}
