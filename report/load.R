# source("report/load.R", chdir = TRUE) attaches hpccstats, hpccfigures and the tidyverse packages they use.

local({
  lib <- source(file.path("..", "stats", "load.R"), chdir = TRUE)$value
  suppressPackageStartupMessages(library(ggplot2))
  library(hpccfigures, lib.loc = lib)
})
