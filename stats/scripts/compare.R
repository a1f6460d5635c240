# Rscript compare.R DIR [MEASUREMENTS BASELINE ALPHA MARGIN [OUT [ANSWER [REQUEST]]]]
# Writes comparisons.csv and summary.csv in OUT, or in DIR if there is no OUT. Writes the answer as JSON in
# the file ANSWER, if one is named. REQUEST names an earlier study, against which it writes changes.csv.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.
source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)

# The answer needs no plot. Attaching hpccfigures would load ggplot2, which takes longer than the answer does,
# so this reads the package's functions from their files. They run once, so they are not compiled.
answer_functions <- function() {
  compiler::enableJIT(0)
  functions <- new.env()
  files <- list.files(file.path(dirname(script), "..", "..", "figures", "R"), "[.]R$", full.names = TRUE)
  walk(files[basename(files) != "globals.R"], sys.source, functions, keep.source = FALSE)
  functions
}

run_script(function(study, out = study$dir, answer_file = NULL, request = NULL) {
  analysis <- write_analysis(analyse(study), out)
  if (!is.null(request)) write_changes(study, request, out)
  if (!is.null(answer_file)) {
    figures <- answer_functions()
    figures$write_answer(figures$answer(figures$study_view(study, analysis, isolation = FALSE)), answer_file)
  }
})
