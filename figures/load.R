# Loads all of figures/, after stats/: source("figures/load.R", chdir = TRUE)

suppressPackageStartupMessages(library(ggplot2))

for (topic in setdiff(list.files(pattern = "[.]R$"), "load.R")) {
  source(topic, local = TRUE, encoding = "UTF-8")
}
rm(topic)
