library(testthat)
library(hpccstats)

test_check("hpccstats", stop_on_warning = TRUE)
