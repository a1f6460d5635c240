library(testthat)
library(hpccfigures)

test_check("hpccfigures", stop_on_warning = TRUE)
