# Rscript precision.R DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT: lists in OUT the cells that need blocks.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # how Rscript passes a space
source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)

study <- study_from_args(commandArgs(TRUE))
write_study_table(imprecise_cells(study), study$extra[1])
