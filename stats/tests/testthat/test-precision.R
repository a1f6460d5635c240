precise_to <- function(cap = 100) list(analysis = list(precision = 0.02, max_repetitions = cap))
swing <- rep(c(-1, 1), 10)
cell <- function(sd, n, ...) launches(native = rep(1, n), box = exp(0.3 + sd * swing[1:n]), ...)

test_that("only cells with a wide headline interval get more blocks, up to the cap", {
  data <- bind_rows(
    cell(0.001, 10), cell(1, 10, metric = "elapsed_s"), cell(0.04, 10, ppn = 2L), cell(1, 10, ppn = 3L)
  )
  wanted <- arrange(imprecise_cells(study_of(data, manifest = precise_to())), ppn)
  expect_identical(wanted$ppn, 2:3)
  expect_equal(wanted$blocks, c(ceiling((qt(0.975, 9) * sd(0.04 * swing[1:10]) / log(1.02))^2), 100))
  expect_identical(wanted$capped, c(FALSE, FALSE))
  expect_identical(imprecise_cells(study_of(data, manifest = precise_to(10)))$capped, c(TRUE, TRUE))
})

test_that("blocks that failed count towards the cap", {
  study <- study_of(cell(1, 10), plan = cell(1, 20), manifest = precise_to(20))
  expect_identical(imprecise_cells(study)$capped, TRUE)
})

test_that("every interval and test keeps 9 degrees of freedom", {
  analysis <- analysis_of(bind_rows(cell(0.5, 20), cell(0.5, 20, ppn = 2L)), manifest = precise_to())
  se <- sd(0.5 * swing) / sqrt(c(20, 40))
  rows <- bind_rows(analysis$comparisons[1, ], analysis$summary)
  expect_close(rows$ci_high_pct, 100 * expm1(-0.3 + qt(0.975, 9) * se))
  expect_close(rows$p_worse, pt(0.3 / se, 9))
  expect_close(rows$p_noninferior, pt((-0.3 - log(1.05)) / se, 9))
})

test_that("the cap on degrees of freedom outlasts the rule", {
  expect_equal(study_settings(list(analysis = list(had_precision = TRUE)))$max_df, 9)
  expect_equal(study_settings(list(analysis = list(had_precision = FALSE)))$max_df, Inf)
})
