# Rscript precision.R DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT: lists in OUT the cells that need blocks.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.
source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)

run_script(\(study, out) write_study_table(imprecise_cells(study), out), needs_out = TRUE)
