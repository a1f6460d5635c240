latency <- "RandomlyOrderedRingLatency_usec"

test_that("half the rate and twice the latency are both +100%", {
  rate <- compared(launches(native = base_values, box = base_values / 2 * wobble))
  time <- compared(launches(native = base_values, box = base_values * 2 * wobble, metric = latency))
  expect_equal(c(rate$overhead_pct, time$overhead_pct), c(100, 100), tolerance = 1e-3)
  expect_identical(c(rate$verdict, time$verdict), c("slower", "slower"))
  quicker <- compared(launches(native = base_values, box = base_values / 2 * wobble, metric = latency))
  expect_identical(quicker$verdict, "faster")
})

test_that("paired and unpaired results agree with t.test, in both directions", {
  set.seed(1)
  cases <- expand_grid(paired = c(TRUE, FALSE), metric = c(latency, "HPL_Tflops"), n = c(2, 7, 30))
  pwalk(cases, function(paired, metric, n) {
    base <- rlnorm(n + !paired, sdlog = 0.1)
    own <- rlnorm(n, 0.03, 0.2)
    row <- compared(launches(native = base, box = own, metric = metric, paired = paired))
    sides <- if (metric == latency) list(own, base) else list(base, own)
    test <- function(...) t.test(log(sides[[1]]), log(sides[[2]]), paired = paired, ...)
    upper <- test(mu = log(1.05), alternative = "less")$p.value
    expect_close(c(row$ci_low_pct, row$ci_high_pct), 100 * (exp(test()$conf.int) - 1))
    expect_close(row$overhead_pct, 100 * (exp(mean(test()$conf.int)) - 1))
    expect_close(row$p_worse, test(alternative = "greater")$p.value)
    expect_close(row$p_worse_welch, t.test(sides[[1]], sides[[2]], alternative = "greater")$p.value)
    expect_close(row$p_noninferior, upper)
    expect_close(row$p_equivalent, max(upper, test(mu = -log(1.05), alternative = "greater")$p.value))
    expect_close(c(row$baseline_mean, row$runtime_mean), c(mean(base), mean(own)))
  })
})

test_that("a planned runtime that never gave a result keeps its rows", {
  plan <- bind_rows(launches(native = 1, box = 1), launches(native = 1, box = 1, benchmark = "fft"))
  analysis <- analysis_of(launches(native = base_values), plan = plan)
  expect_identical(analysis$summary$benchmark, c("hpl", "fft"))
  expect_identical(analysis$comparisons$note, rep("no valid launch of this runtime", 2))
  expect_equal(analysis$comparisons$baseline_mean, c(mean(base_values), NA))
})
