# Rscript compare.R DIR [MEASUREMENTS BASELINE ALPHA MARGIN]: writes comparisons.csv and summary.csv in DIR.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # how Rscript passes a space
source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)

study <- study_from_args(commandArgs(TRUE))
write_analysis(analyse(study), study$dir)
