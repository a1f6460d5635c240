# Lays out the page for report.Rmd, and writes the report's files. Users' text reaches the page only as
# escaped HTML, which pandoc does not parse, or as an escaped heading.

raw_html <- function(...) c("", "```{=html}", ..., "```", "")

in_section <- function(parts, section) keep(parts, \(part) part$section == section)

html_figure <- function(figure) {
  c(
    paste0("<figure id=\"figure-", figure$name, "\"><div class=\"scroll\" tabindex=\"0\">"),
    "<picture>",
    if (!is.null(figure$narrow)) {
      sprintf("<source media=\"screen and (max-width: 660px)\" srcset=\"%s\">", figure$narrow)
    },
    paste0(
      "<img alt=\"", as_html(figure$alt), "\" width=\"", round(108 * figure$width), "\" height=\"",
      round(108 * figure$height), "\" src=\"", xfun::base64_uri(figure$png), "\">"
    ),
    paste0(
      "</picture></div><figcaption>", as_html(figure$caption), " <span class=\"file\">figures/", figure$name,
      ".pdf</span></figcaption></figure>"
    )
  )
}

html_points <- function(points, class) {
  if (nrow(points) > 0) {
    items <- paste0("<li><strong>", as_html(points$lead), "</strong> ", as_html(points$text), "</li>")
    c(paste0("<ul class=\"", class, "\">"), items, "</ul>")
  }
}

html_findings <- function(view) {
  found <- findings(view)
  lead <- paste0(label_of(view, found$runtime), ":", recycle0 = TRUE)
  html_points(tibble(lead, text = found$text), "findings")
}

has_section <- function(page, id) length(in_section(c(page$figures, page$tables), id)) > 0

# Prints a heading, `prose` (our own Markdown), `html`, and the section's figures and tables. A section that
# has no figure and no table is left out.
section <- function(page, id, title, prose = NULL, html = NULL, level = 2) {
  if (has_section(page, id)) {
    parts <- c(map(in_section(page$figures, id), html_figure), map(in_section(page$tables, id), html_table))
    heading <- paste0(strrep("#", level), " ", as_markdown(title), " {#", id, "}")
    cat("", heading, "", prose, raw_html(html, unlist(parts)), sep = "\n")
  }
}

benchmark_sections <- function(page) {
  benchmarks <- page$view$benchmarks
  ids <- paste0("benchmark-", file_stems(benchmarks$benchmark), recycle0 = TRUE)
  walk2(ids, benchmarks$label, \(id, label) section(page, id, label, level = 3))
}

method_notes <- function(view) {
  notes <- as_html(c(unlist(view$study$manifest[["notes"]]), plan_warnings(view)))
  if (length(notes) > 0) {
    cat(raw_html("<ul class=\"notes\">", paste0("<li>", notes, "</li>"), "</ul>"), sep = "\n")
  }
}

# Renders in a scratch folder, because the sources may be read-only and pandoc's options reject unusual paths.
write_page <- function(page, file) {
  scratch <- tempfile("page")
  dir.create(scratch)
  on.exit(unlink(scratch, recursive = TRUE))
  file.copy(file.path(report_dir, c("report.Rmd", "template.html")), scratch, copy.mode = FALSE)
  style <- readLines(file.path(report_dir, "report.css"), encoding = "UTF-8")
  write_whole_file(
    c(paste0("<title>", as_html(page$title), "</title>"), "<style>", style, "</style>"),
    file.path(scratch, "head.html")
  )
  write_whole_file(first_screen(page), file.path(scratch, "answer.html"))
  format <- rmarkdown::output_format(
    knitr = rmarkdown::knitr_options(
      opts_chunk = list(echo = FALSE, results = "asis", error = FALSE, warning = FALSE, message = FALSE)
    ),
    pandoc = rmarkdown::pandoc_options(
      to = "html5", from = "markdown-smart-citations-raw_tex-raw_html-tex_math_dollars",
      args = c(
        "--template=template.html", "--include-in-header=head.html", "--include-before-body=answer.html",
        "--toc", "--wrap=none"
      )
    )
  )
  rendered <- rmarkdown::render(
    file.path(scratch, "report.Rmd"), format,
    envir = list2env(list(page = page), parent = environment(write_page)), quiet = TRUE
  )
  write_whole_file(readLines(rendered, encoding = "UTF-8"), file)
}

# Writes figures/ and report/ in `out`.
write_report <- function(view, out) {
  # Plots are large, and the page needs only the picture, so each plot is dropped once it is saved.
  # A phone gets the answer's figure as it is laid out for one column.
  saved <- function(figure) {
    png <- normalizePath(save_figure(figure, file.path(out, "figures"))[1])
    narrow <- if (figure$section == "answer") xfun::base64_uri(paper_figure(figure, tempfile())[1])
    c(figure[names(figure) != "plot"], png = png, narrow = narrow)
  }
  page <- list(
    view = view,
    title = report_title(view),
    answer = answer(view),
    figures = map_in_two(study_figures(view), saved),
    tables = study_tables(view)
  )
  walk(page$tables, save_table, file.path(out, "report", "tables"))
  save_methods(view, file.path(out, "report"))
  write_answer(page$answer, file.path(out, "report", "answer.json"))
  write_brief(view, file.path(out, "report", "brief.pdf"), page$answer)
  write_whole_file(summary_markdown(page), file.path(out, "report", "summary.md"))
  write_page(page, file.path(out, "report", "report.html"))
}
