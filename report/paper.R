# Rscript paper.R DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT WISHES [REQUEST]
# Writes figures, tables and methods.tex for a paper in OUT. WISHES is a JSON object with `names`, `columns`,
# `width` and `grey`. REQUEST names an earlier study, as for render.R.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.

invisible(compiler::enableJIT(0))
source(file.path(dirname(script), "load.R"), chdir = TRUE)

run_script(needs_out = TRUE, function(study, out, wishes, request = NULL) {
  wishes <- jsonlite::parse_json(wishes, simplifyVector = TRUE)
  view <- study_view(study, analyse(study))
  if (!is.null(request)) view$changes <- write_changes(study, request, tempfile())
  write_paper(view, out, unlist(wishes$names), wishes$columns, wishes$grey, wishes$width)
})
