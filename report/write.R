# Everything that the report writes.

write_text_file <- function(lines, file) {
  bytes <- charToRaw(enc2utf8(paste0(lines, "\n", collapse = "")))
  fail <- function(cause) stop("Cannot write ", file, ": ", conditionMessage(cause), call. = FALSE)
  tryCatch(
    {
      writeBin(bytes, file)
      if (file.size(file) != length(bytes)) warning("the disk is full")
    },
    warning = fail
  )
}

open_png <- function(file, width, height) {
  if (requireNamespace("ragg", quietly = TRUE)) {
    ragg::agg_png(file, width, height, units = "in", res = 170)
  } else {
    type <- if (capabilities("cairo")) "cairo" else getOption("bitmapType")
    png(file, width, height, units = "in", res = 170, type = type)
  }
}

# Laying a plot out costs more than drawing it, so one layout serves both files. The devices read a % in a
# path as a page number, so they are given bare names.
write_figure <- function(figure, dir) {
  before <- setwd(dir)
  on.exit(setwd(before))
  open_png(paste0(figure$name, ".png"), figure$width, figure$height)
  layout <- ggplotGrob(figure$plot)
  grid::grid.draw(layout)
  dev.off()
  open_pdf <- if (capabilities("cairo")) cairo_pdf else pdf
  open_pdf(paste0(figure$name, ".pdf"), figure$width, figure$height)
  grid::grid.draw(layout)
  dev.off()
  c(figure[names(figure) != "plot"], png = file.path(dir, paste0(figure$name, ".png")))
}

write_table_files <- function(table, dir) {
  write_study_table(csv_table(table), file.path(dir, paste0(table$name, ".csv")))
  write_text_file(latex_table(table), file.path(dir, paste0(table$name, ".tex")))
}

# Rendered in a scratch folder: the sources may be read-only, and pandoc's options choke on odd paths.
write_page <- function(page, file) {
  scratch <- tempfile("page")
  dir.create(scratch)
  on.exit(unlink(scratch, recursive = TRUE))
  file.copy(file.path(report_dir, c("report.Rmd", "template.html")), scratch, copy.mode = FALSE)
  style <- readLines(file.path(report_dir, "report.css"), encoding = "UTF-8")
  write_text_file(
    c(paste0("<title>", as_html(page$title), "</title>"), "<style>", style, "</style>"),
    file.path(scratch, "head.html")
  )
  format <- rmarkdown::output_format(
    knitr = rmarkdown::knitr_options(
      opts_chunk = list(echo = FALSE, results = "asis", error = FALSE, warning = FALSE, message = FALSE)
    ),
    pandoc = rmarkdown::pandoc_options(
      to = "html5", from = "markdown-smart-citations-raw_tex-raw_html-tex_math_dollars",
      args = c("--template=template.html", "--include-in-header=head.html", "--toc", "--wrap=none")
    )
  )
  rendered <- rmarkdown::render(
    file.path(scratch, "report.Rmd"), format,
    envir = list2env(list(page = page), parent = environment(write_page)), quiet = TRUE
  )
  write_text_file(readLines(rendered, encoding = "UTF-8"), file)
}

# Writes figures/ and report/ in `out`.
write_report <- function(view, out) {
  folders <- file.path(normalizePath(out), c("figures", "report", file.path("report", "tables")))
  walk(folders, dir.create, showWarnings = FALSE)
  page <- list(
    view = view,
    title = join_words("What the runtimes cost", study_name(view$study), sep = ": "),
    figures = map(study_figures(view), write_figure, folders[1]),
    tables = study_tables(view)
  )
  walk(page$tables, write_table_files, folders[3])
  write_text_file(summary_markdown(page), file.path(folders[2], "summary.md"))
  write_page(page, file.path(folders[2], "report.html"))
}
