# Rscript render.R DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT [TABLES [REQUEST]]
# Writes figures/ and report/ in OUT. Writes comparisons.csv and summary.csv in TABLES, or else in DIR.
# REQUEST names an earlier study, and the report then shows what has changed since.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.

# Nearly all of this code runs once, so compiling it takes longer than it saves.
invisible(compiler::enableJIT(0))
report_dir <- normalizePath(dirname(script))
source(file.path(report_dir, "load.R"), chdir = TRUE)
for (part in c("page.R", "first_screen.R", "summary.R")) {
  source(file.path(report_dir, part), encoding = "UTF-8")
}

run_script(needs_out = TRUE, function(study, out, tables = study$dir, request = NULL) {
  analysis <- write_analysis(analyse(study), tables)
  view <- study_view(study, analysis)
  if (!is.null(request)) view$changes <- write_changes(study, request, tables)
  write_report(view, out)
})
