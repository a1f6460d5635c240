# Rscript stage.R DIR MEASUREMENTS BASELINE ALPHA MARGIN FILE: plans the next stage of a study.
# FILE holds the arguments of next_stage() as JSON, and then its value.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.
source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)

run_script(needs_out = TRUE, function(study, file) {
  stage <- do.call(next_stage, c(list(study), jsonlite::read_json(file, simplifyVector = TRUE)))
  jsonlite::write_json(stage, file, auto_unbox = TRUE, digits = NA)
})
