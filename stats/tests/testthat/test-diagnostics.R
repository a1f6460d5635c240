test_that("drift follows the order in which launches started", {
  data <- launches(native = rep(1, 12), box = exp(-(1:12) / 100))
  expect_equal(analysis_of(data)$diagnostics$drift_rho, 1)
  reversed <- analysis_of(data, runs = mutate(data, status = "ok", started = 1e9 - block))$diagnostics
  expect_equal(reversed$drift_rho, -1)
  expect_match(reversed$note, "drifts with run order")
})

test_that("for one cell the checks are R's own tests", {
  own <- base_values * wobble / 1.004
  checks <- analysis_of(launches(native = base_values, box = own))$diagnostics
  d <- log(base_values / own)
  expect_close(checks$normality_p, shapiro.test(d)$p.value)
  expect_close(checks$rank_p, wilcox.test(d)$p.value)
  expect_close(checks$drift_rho, cor(1:5, d, method = "spearman"))
  unpaired <- analysis_of(launches(native = base_values, box = own, paired = FALSE))$diagnostics
  expect_close(unpaired$rank_p, wilcox.test(own, base_values, exact = FALSE, correct = FALSE)$p.value)
})
