three <- launches(zeta = 1:2, again = 1:2, host = 1:2)
manifest <- list(
  analysis = list(baseline = "host", control = "again", alpha = 0.1, margin = 0.02),
  runtimes = list(list(name = "host"), list(name = "zeta"), list(name = "again"), list(name = "unused"))
)

test_that("the manifest gives the settings and the order of runtimes", {
  study <- study_of(three, manifest = manifest)
  expect_equal(study$settings[c("baseline", "control", "alpha", "margin")], manifest$analysis)
  expect_identical(study$runtimes, c("host", "zeta", "again"))
})

test_that("arguments outrank it, and another baseline has no control", {
  study <- read_study(folder_of(three, manifest = manifest), baseline = "zeta", margin = 0.2)
  expected <- list(baseline = "zeta", alpha = 0.1, margin = 0.2)
  expect_equal(study$settings[names(expected)], expected)
  expect_null(study$settings$control)
})

test_that("the folder's definitions add to the shipped ones and override them", {
  own <- tibble(metric = c("mine", "HPL_Tflops"), better = "Lower")
  metrics <- study_of(launches(native = 1, metric = "unknown"), metrics = own)$metrics
  expect_identical(worse_sign(c("mine", "HPL_Tflops", "PTRANS_GBs", "unknown"), metrics), c(1, 1, -1, NA))
  expect_error(study_of(three, metrics = tibble(metric = "x", better = "up")), "Write higher or lower")
})

test_that("a setting that is no fraction is refused", {
  expect_error(study_of(three, manifest = list(analysis = list(margin = "5%"))), "analysis.margin")
})
