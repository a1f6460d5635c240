# Rscript compare.R DIR [MEASUREMENTS BASELINE ALPHA MARGIN [OUT]]
# Writes comparisons.csv and summary.csv in OUT, or in DIR if there is no OUT.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # Rscript passes a space as ~+~.
source(file.path(dirname(script), "..", "load.R"), chdir = TRUE)

run_script(\(study, out = study$dir) write_analysis(analyse(study), out))
