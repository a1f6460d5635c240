# Rscript history.R DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT REQUEST ANSWER
# Writes the history of the studies that REQUEST names in OUT, and its sentences as JSON in the file ANSWER.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.
report_dir <- normalizePath(dirname(script))
source(file.path(report_dir, "load.R"), chdir = TRUE)
source(file.path(report_dir, "page.R"), encoding = "UTF-8")

history_page <- function(history, points, figures) {
  studies <- history$studies
  title <- paste("Overheads against", history$settings$baseline, "over time")
  scope <- paste(nrow(studies), "studies, from", studies$folder[1], "to", studies$folder[nrow(studies)])
  c(
    head(readLines(file.path(report_dir, "template.html")), 7),
    paste0("<title>", as_html(title), "</title>"),
    "<style>",
    readLines(file.path(report_dir, "report.css"), encoding = "UTF-8"),
    "</style></head><body>",
    paste0("<header id=\"answer\"><h1>", as_html(title), "</h1><p class=\"scope\">", as_html(scope), "</p>"),
    html_points(points, "findings"),
    unlist(map(figures, html_figure)),
    unlist(map(history_table(history), html_table, folder = "")),
    "</header></body></html>"
  )
}

run_script(needs_out = TRUE, function(study, out, request, answer_file) {
  history <- read_history(study, request)
  write_study_table(select(history$points, -ends_with("_label")), file.path(out, "history.csv"))
  write_study_table(history$changes, file.path(out, "history_changes.csv"))
  figures <- map_in_two(history_figures(history), \(one) {
    c(one, png = save_figure(one, file.path(out, "figures"))[1])
  })
  points <- history_points(history)
  write_whole_file(history_page(history, points, figures), file.path(out, "history.html"))
  said <- list(
    studies = history$studies,
    changes = history$changes,
    swings = history$swings,
    methods = history$methods,
    findings = points
  )
  write_whole_file(jsonlite::toJSON(said, digits = NA, na = "null"), answer_file)
})
