# Rscript render.R DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT
# Writes comparisons.csv and summary.csv in DIR, and figures/ and report/ in OUT.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
script <- gsub("~+~", " ", script, fixed = TRUE) # how Rscript passes a space

# Nearly all of this code runs once, so compiling it takes longer than it saves.
invisible(compiler::enableJIT(0))
report_dir <- normalizePath(dirname(script))
source(file.path(report_dir, "load.R"), chdir = TRUE)
source(file.path(report_dir, "page.R"), encoding = "UTF-8")

study <- study_from_args(commandArgs(TRUE))
analysis <- write_analysis(analyse(study), study$dir)
write_report(study_view(study, analysis), study$extra[1])
