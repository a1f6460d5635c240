# Picks one figure or table of the report by its name, and saves one to files.

find_part <- function(parts, name, kind) {
  names <- map_chr(parts, "name")
  if (length(name) != 1 || !name %in% names) {
    stop("This study has no ", kind, " '", toString(name), "'. It has: ", toString(names), ".", call. = FALSE)
  }
  parts[[match(name, names)]]
}

report_figure <- function(view, name) find_part(study_figures(view), name, "figure")$plot

report_table <- function(view, name, rounded = FALSE) {
  find_part(study_tables(view), name, "table")[[if (rounded) "shown" else "data"]]
}

open_png <- function(file, width, height, resolution = 170) {
  if (requireNamespace("ragg", quietly = TRUE)) {
    ragg::agg_png(file, width, height, units = "in", res = resolution)
  } else {
    type <- if (capabilities("cairo")) "cairo" else getOption("bitmapType")
    png(file, width, height, units = "in", res = resolution, type = type)
  }
}

open_pdf <- function(file, width, height) (if (capabilities("cairo")) cairo_pdf else pdf)(file, width, height)

# Runs `code` with a device open, on which text can be measured.
measuring <- function(code) {
  file <- tempfile("measuring")
  open_png(str_replace_all(file, "%", "%%"), 1, 1, resolution = paper_resolution)
  on.exit({
    dev.off()
    unlink(file)
  })
  code
}

# Laying a plot out costs more than drawing it, so one layout serves both files. They are drawn in a scratch
# folder, because a graphics device ignores write errors and reads a % in a path as a page number.
save_drawing <- function(lay_out, stem, width, height, ...) {
  drawn <- tempfile("figure", fileext = c(".png", ".pdf"))
  on.exit(unlink(drawn))
  escaped <- str_replace_all(drawn, "%", "%%")
  open_png(escaped[1], width, height, ...)
  layout <- lay_out()
  grid::grid.draw(layout)
  dev.off()
  open_pdf(escaped[2], width, height)
  grid::grid.draw(layout)
  dev.off()
  files <- paste0(stem, c(".png", ".pdf"))
  walk2(drawn, files, \(from, to) write_whole_file(readBin(from, "raw", file.size(from)), to))
  invisible(files)
}

save_figure <- function(figure, dir) {
  save_drawing(\() ggplotGrob(figure$plot), file.path(dir, figure$name), figure$width, figure$height)
}

save_table <- function(table, dir) {
  files <- file.path(dir, paste0(table$name, c(".csv", ".tex")))
  write_study_table(mutate(table$data, across(where(is.character), one_line)), files[1])
  write_whole_file(latex_table(table), files[2])
  invisible(files)
}
