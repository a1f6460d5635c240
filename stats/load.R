# Loads all of stats/: source("stats/load.R", chdir = TRUE)

suppressPackageStartupMessages({
  library(dplyr)
  library(tidyr)
  library(readr)
  library(purrr)
  library(stringr)
  library(tibble)
  library(forcats)
})

definitions_dir <- normalizePath(file.path("..", "definitions"))

# The other files build on the columns that tables.R names.
for (topic in setdiff(c("tables.R", list.files(pattern = "[.]R$")), "load.R")) {
  source(topic, local = TRUE, encoding = "UTF-8")
}
rm(topic)
