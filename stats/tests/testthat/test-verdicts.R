settings <- study_settings()
judged <- function(estimate, se, df = 9, runtime = "box", n = 10, with = settings) {
  judge(tibble(runtime, estimate, se, df, n), with)
}

test_that("each runtime's single and pooled results are Holm families of their own", {
  set.seed(2)
  values <- expand_grid(benchmark = c("hpl", "fft"), ppn = 1:3) |>
    mutate(metric = if_else(benchmark == "hpl", "HPL_Tflops", "MPIFFT_Gflops"))
  data <- bind_rows(pmap(values, function(...) {
    launches(native = rlnorm(5, 0, 0.02), a = rlnorm(5, 0.1, 0.02), b = rlnorm(5, -0.05, 0.02), ...)
  }))
  analysis <- analysis_of(data)
  for (name in c("a", "b")) {
    p <- filter(analysis$pairs, runtime == name) |> summarise(p = t.test(d)$p.value, .by = c(benchmark, ppn))
    expect_close(filter(analysis$comparisons, runtime == name)$p_adjusted, p.adjust(p$p, "holm"))
    pooled <- filter(analysis$summary, runtime == name)
    expect_close(pooled$p_adjusted, p.adjust(2 * pmin(pooled$p_worse, 1 - pooled$p_worse), "holm"))
  }
})

test_that("a family gets half of alpha, and untested rows do not enlarge it", {
  at <- function(p) judged(c(0.1 * qt(1 - p / 2, 9), NA), c(0.1, NA))$verdict
  expect_identical(at(0.024), c("slower", "inconclusive"))
  expect_identical(at(0.026), c("inconclusive", "inconclusive"))
})

test_that("equivalent outranks slower, and a large p-value shows nothing", {
  expect_identical(judged(c(0.02, 0), c(0.001, 0.2))$verdict, c("equivalent", "inconclusive"))
  expect_identical(judged(0.02, 0.001, with = study_settings(margin = 0.01))$verdict, "slower")
})

test_that("the blocks needed are near those of power.t.test", {
  row <- judged(0.2, 0.4 / sqrt(10))
  exact <- power.t.test(delta = 0.2, sd = 0.4, sig.level = 0.025, power = 0.8, type = "paired")$n
  expect_lte(abs(10 + more_blocks(row, settings) - exact), 1.5)
  row <- judged(0, 0.1 / sqrt(10))
  exact <- power.t.test(delta = log(1.05), sd = 0.1, power = 0.9, type = "paired", alternative = "one")$n
  expect_lte(abs(10 + more_blocks(row, settings) - exact), 1.5)
  expect_true(is.na(more_blocks(judged(1, 0.01), settings)))
})
