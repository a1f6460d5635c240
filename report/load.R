# Loads stats/, figures/ and report/: source("report/load.R", chdir = TRUE)

source(file.path("..", "stats", "load.R"), local = TRUE, chdir = TRUE)
source(file.path("..", "figures", "load.R"), local = TRUE, chdir = TRUE)

report_dir <- normalizePath(".")

for (topic in setdiff(list.files(pattern = "[.]R$"), c("load.R", "render.R"))) {
  source(topic, local = TRUE, encoding = "UTF-8")
}
rm(topic)
