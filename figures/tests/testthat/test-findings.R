test_that("a loss on a metric that is not pooled is not hidden by an equivalent headline metric", {
  view <- view_of(bind_rows(
    made_up(c(native = 1, box = 1), "beff", "RandomlyOrderedRingLatency_usec"),
    made_up(c(native = 1, box = 400), "beff", "RandomlyOrderedRingBandwidth_GBytes")
  ))
  expect_match(headline(view), "^box is slower in single comparisons on b_eff .the worst is \\+(39|40),")
  expect_match(
    findings(view)$text,
    "Equivalent .the mean is within 5%. on b_eff. Slower in 2 single .*ring bandwidth \\+(39|40),"
  )
})

test_that("an inconclusive result says how many more blocks it would take", {
  view <- view_of(made_up(c(native = 1, box = 1), noise = 0.06))
  expect_match(findings(view)$text, paste("about", view$summary$blocks_needed, "more blocks per cell"))
})

test_that("an interval above zero that earns no verdict is explained", {
  open <- tibble(
    benchmark_label = c("A", "B"), overhead_pct = c(17, -2), ci_low_pct = c(5, -9), ci_high_pct = c(29, 8),
    blocks_needed = c(1, 40), paired = TRUE, doubt = ""
  )
  expect_equal(inconclusive_sentences(open), c(
    "Inconclusive on A and B: estimates run from \u22122.0% to +17.0%, and intervals up to +29.0%.",
    "It looks slower on A (+17.0%, interval +5.0% to +29.0%), but not significantly after correction.",
    "A is closest to a verdict, which would take about 1 more block per cell."
  ))
})

test_that("a real cost within the margin is given", {
  text <- findings(view_of(made_up(c(native = 1, box = 1.03))))$text
  expect_match(
    text,
    "mean is within 5%. on HPL. Measurably slower, though within the margin, on HPL \\(\\+[23][.]"
  )
})

test_that("a purpose can explain a setting, and never a library", {
  launches <- made_up()
  facts <- transmute(launches, run_id, blas = runtime, mpi_settings = if_else(runtime == "box", "a b", "a"))
  manifest <- list(
    runtimes = list(list(name = "box", isolates = "copies off")),
    single_copy = list(native = TRUE, box = FALSE), notes = list("Copies were off for box, too.")
  )
  view <- view_of(launches, environment = facts, manifest = manifest)
  said <- paste(
    "Its purpose (copies off) may explain differences in MPI settings (b vs (none)).",
    "Confounded by differences in BLAS (box vs native)."
  )
  expect_match(findings(view)$text, said, fixed = TRUE)
  expect_match(isolation_findings(view)$text[1], said, fixed = TRUE)
  expect_equal(isolation_findings(view)$text[-1], "Copies were off for box, too.")
})
