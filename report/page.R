# Lays out the page for report.Rmd, and writes the report's files. Users' text reaches the page only as
# escaped HTML, which pandoc does not parse, or as an escaped heading.

raw_html <- function(...) c("", "```{=html}", ..., "```", "")

in_section <- function(parts, section) keep(parts, \(part) part$section == section)

html_figure <- function(figure) {
  c(
    paste0("<figure id=\"figure-", figure$name, "\"><div class=\"scroll\" tabindex=\"0\">"),
    paste0(
      "<img alt=\"", as_html(figure$alt), "\" width=\"", round(108 * figure$width), "\" height=\"",
      round(108 * figure$height), "\" src=\"", xfun::base64_uri(figure$png), "\">"
    ),
    paste0(
      "</div><figcaption>", as_html(figure$caption), " <span class=\"file\">figures/", figure$name,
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
  found <- left_join(findings(view), view$styles, by = "runtime")
  paste0(
    "<p class=\"finding\" style=\"border-color: ", found$colour, "\"><strong>", as_html(found$runtime),
    "</strong> ", as_html(found$text), "</p>",
    recycle0 = TRUE
  )
}

reading_key <- function(view) {
  if (any(!is.na(view$summary$overhead_pct))) {
    paste0(
      "Overhead is the extra time for the same work against ", view$settings$baseline,
      ", so half the rate is +100%. Intervals are 95%. ",
      "\u201cInconclusive\u201d does not mean \u201cno overhead\u201d."
    )
  }
}

first_screen <- function(page) {
  view <- page$view
  cat(raw_html(
    "<header id=\"answer\">",
    paste0("<h1>", as_html(page$title), "</h1>"),
    paste0("<p class=\"scope\">", as_html(scope_line(view)), "</p>"),
    paste0("<p class=\"headline\">", as_html(headline(view)), "</p>"),
    "<div class=\"answer\"><div>",
    html_points(cautions(view), "cautions"), html_findings(view),
    paste0("<p class=\"key\">", as_html(reading_key(view)), "</p>", recycle0 = TRUE),
    "</div>", unlist(map(in_section(page$figures, "overview"), html_figure)), "</div></header>"
  ), sep = "\n")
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

summary_markdown <- function(page) {
  view <- page$view
  points <- function(lead, text) c(paste0("- **", as_markdown(lead), "** ", as_markdown(text)), "")
  warned <- cautions(view)
  found <- findings(view)
  steps <- isolation_findings(view)
  overview <- in_section(page$figures, "overview")
  main <- c("pooled", "confounders", "totals", "network-setup", "unavailable")
  tables <- keep(page$tables, \(table) table$name %in% main)
  c(
    paste("#", as_markdown(page$title)), "", paste0(as_markdown(scope_line(view)), "."), "",
    paste0("**", as_markdown(headline(view)), "**"), "",
    if (nrow(warned) > 0) c("## Before you rely on this", "", points(warned$lead, warned$text)),
    unlist(map(in_section(page$tables, "untraced"), markdown_table)),
    if (nrow(found) > 0) c("## By runtime", "", points(paste0(found$runtime, ":"), found$text)),
    if (length(overview) > 0) {
      picture <- paste0("![", as_markdown(overview[[1]]$alt), "](../figures/overview.png)")
      c(as_markdown(reading_key(view)), "", picture, "")
    },
    if (nrow(steps) > 0) c("## Where the cost comes from", "", points(steps$lead, steps$text)),
    if (length(tables) > 0) c("## Tables", "", unlist(map(tables, markdown_table))),
    "The figures, the method and the machine are in [report.html](report.html)."
  )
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
  write_whole_file(readLines(rendered, encoding = "UTF-8"), file)
}

# Writes figures/ and report/ in `out`.
write_report <- function(view, out) {
  # Plots are large, and the page needs only the picture, so each plot is dropped once it is saved.
  saved <- function(figure) {
    png <- normalizePath(save_figure(figure, file.path(out, "figures"))[1])
    c(figure[names(figure) != "plot"], png = png)
  }
  page <- list(
    view = view,
    title = join_words("What the runtimes cost", study_name(view$study), sep = ": "),
    figures = map(study_figures(view), saved),
    tables = study_tables(view)
  )
  walk(page$tables, save_table, file.path(out, "report", "tables"))
  write_whole_file(summary_markdown(page), file.path(out, "report", "summary.md"))
  write_page(page, file.path(out, "report", "report.html"))
}
