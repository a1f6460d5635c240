# Writes what a paper needs: figures and tables at the width of its columns, and the methods paragraph.

# Returns the `inches` of a figure, the `points` of a table, and the `suffix` of their files' names.
paper_size <- function(columns, width) {
  if (!is.null(width)) {
    if (!is.numeric(width) || !isTRUE(between(width, 2.5, 20))) stop_input("width must be 2.5 to 20 inches.")
    suffix <- paste0("-", round(25.4 * width), "mm")
    return(list(inches = width, points = floor(72.27 * width), suffix = suffix))
  }
  if (!isTRUE(columns %in% 1:2)) stop_input("columns must be 1 or 2.")
  list(inches = column_widths[columns], points = column_points[columns], suffix = paste0("-", columns, "col"))
}

paper_figure <- function(figure, dir, columns = 1, grey = FALSE, width = NULL) {
  size <- paper_size(columns, width)
  invisible(unlist(imap(measuring(paper_pages(figure, size$inches)), function(page, number) {
    name <- paste0(figure$name, size$suffix, if (grey) "-grey", if (number > 1) paste0("-part", number))
    layout <- if (grey) in_grey(page$layout) else page$layout
    save_drawing(\() layout, file.path(dir, name), size$inches, page$height, resolution = paper_resolution)
  })))
}

write_paper <- function(view, dir, names = NULL, columns = 1, grey = FALSE, width = NULL) {
  size <- paper_size(columns, width)
  parts <- list(figures = study_figures(view), tables = study_tables(view))
  known <- map(parts, \(kind) map_chr(kind, "name"))
  unknown <- setdiff(names, unlist(known))
  if (length(unknown) > 0) {
    stop_input(
      "This study has no figure or table '", unknown[1], "'. Its figures: ", toString(known$figures),
      ". Its tables: ", toString(known$tables), "."
    )
  }
  if (length(names) > 0) parts <- map2(parts, known, \(kind, own) kind[own %in% names])
  figures <- map_in_two(parts$figures, \(figure) paper_figure(figure, dir, columns, grey, width))
  tables <- map_chr(parts$tables, function(table) {
    write_whole_file(latex_table(table, size$points), file.path(dir, paste0(table$name, size$suffix, ".tex")))
  })
  invisible(c(unlist(figures), tables, save_methods(view, dir)))
}
