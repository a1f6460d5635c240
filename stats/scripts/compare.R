# Rscript compare.R DIR [MEASUREMENTS BASELINE ALPHA MARGIN [OUT [ANSWER]]]
# Writes comparisons.csv and summary.csv in OUT, or in DIR if there is no OUT. Writes the answer as JSON in
# the file ANSWER, if one is named.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.
lib <- source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)$value

run_script(function(study, out = study$dir, answer_file = NULL) {
  analysis <- write_analysis(analyse(study), out)
  if (!is.null(answer_file)) {
    library(hpccfigures, lib.loc = lib)
    write_answer(answer(study_view(study, analysis, isolation = FALSE)), answer_file)
  }
})
