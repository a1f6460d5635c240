test_that("a loss on a metric that is not pooled is not hidden by an equivalent headline metric", {
  view <- view_of(bind_rows(
    made_up(c(native = 1, box = 1), "beff", "RandomlyOrderedRingLatency_usec"),
    made_up(c(native = 1, box = 400), "beff", "RandomlyOrderedRingBandwidth_GBytes")
  ))
  expect_match(headline(view), "^box is slower than native in single comparisons")
  expect_match(findings(view)$text, "Within 5% on b_eff. Slower in 2 single .*ring bandwidth \\+(39|40),")
})

test_that("an inconclusive result says how many more blocks it would take", {
  view <- view_of(made_up(c(native = 1, box = 1), noise = 0.06))
  expect_match(findings(view)$text, paste("about", view$summary$blocks_needed, "more blocks a cell"))
})

test_that("an interval above zero that earns no verdict is explained", {
  open <- tibble(
    benchmark_label = c("A", "B"), overhead_pct = c(17, -2), ci_low_pct = c(5, -9), ci_high_pct = c(29, 8),
    blocks_needed = c(1, 40), paired = TRUE
  )
  expect_equal(unsettled_sentences(open), c(
    "Not settled on A and B: estimates run from \u22122.0% to +17.0%, and intervals up to +29.0%.",
    "It looks slower on A (+17.0%, interval +5.0% to +29.0%), but not significantly after correction.",
    "The nearest verdict, on A, would take about 1 more block a cell."
  ))
})

test_that("a sound study has no cautions", {
  launches <- made_up(c(native = 1, again = 1))
  view <- view_of(launches, plan = planned(launches), manifest = controlled)
  expect_equal(nrow(cautions(view)), 0)
  expect_match(findings(view)$text, "noise floor.*No test finds it different")
})

test_that("a control that differs is a caution, even within the margin", {
  view <- view_of(made_up(c(native = 1, again = 1.02)), manifest = controlled)
  expect_equal(view$summary$verdict, "equivalent")
  expect_equal(cautions(view)$lead, "The control itself differs.")
})

test_that("pending launches are counted from the plan and from runs.csv, once each", {
  launches <- made_up()
  done <- filter(launches, block <= 3)
  runs <- planned(filter(launches, block <= 4), status = if_else(block <= 3, "ok", "pending"))
  runs$status[runs$block == 4][1] <- "timeout"
  view <- view_of(done, plan = planned(launches), runs = runs)
  expect_match(cautions(view)$text[1], "^7 launches are still pending")
  expect_equal(cautions(view)$lead[2], "1 launch gave no valid result")
  expect_match(headline(view), "^So far: ")
})

test_that("a launch that may still be running is not called a failure", {
  launches <- made_up()
  runs <- planned(launches, status = "ok")
  runs$status[1] <- "incomplete"
  view <- view_of(filter(launches, run_id != runs$run_id[1]), runs = runs)
  expect_equal(cautions(view)$lead, "1 launch is incomplete")
})

test_that("an attempt that a retry made up for is left out, and is no caution", {
  launches <- made_up()
  runs <- planned(launches, status = "ok", attempt = 2L)
  earlier <- mutate(runs[1, ], run_id = "earlier", status = "timeout", attempt = 1L)
  view <- view_of(launches, runs = bind_rows(earlier, runs))
  expect_equal(nrow(cautions(view)), 0)
  expect_equal(by_name(omission_tables(view))[["left-out-launches"]]$shown$Launch, "earlier")
  imported <- view_of(unplaced(launches), runs = unplaced(bind_rows(earlier, runs)))
  expect_equal(cautions(imported)$lead[1], "1 launch gave no valid result")
})

test_that("a confounded verdict names both libraries", {
  launches <- made_up()
  facts <- transmute(launches, run_id, blas = if_else(runtime == "box", "reference", "OpenBLAS"))
  view <- view_of(launches, environment = facts)
  expect_match(headline(view), "^box\\* is slower")
  expect_match(findings(view)$text, "BLAS (reference vs OpenBLAS)", fixed = TRUE)
  expect_equal(tables_of(view)$pooled$shown$Verdict, "slower*")
})

test_that("an upgrade of the nodes during a study is a caution", {
  said <- function(kernels, daemon) {
    manifest <- list(
      nodes = map(kernels, \(kernel) list(name = "node1", cpu = "A", kernel = kernel, governor = "none")),
      runtimes = list(list(name = "native"), list(name = "box", daemon_version = daemon))
    )
    cautions(view_of(made_up(), manifest = manifest))$text
  }
  expect_length(said(c("6.1", "6.1"), "20.10"), 0)
  expect_match(said("6.1", "20.10 or 24.0"), "in box's daemon (20.10 or 24.0).", fixed = TRUE)
  expect_match(said(c("6.1", "6.8"), ""), "in kernel (6.1 or 6.8).", fixed = TRUE)
})

test_that("unpaired launches are a caution", {
  expect_equal(cautions(view_of(unplaced(made_up())))$lead, "The launches are unpaired.")
})

test_that("a real cost within the margin is given", {
  text <- findings(view_of(made_up(c(native = 1, box = 1.03))))$text
  expect_match(text, "^Within 5% on HPL. Measurably slower, though within the margin, on HPL \\(\\+[23][.]")
})

test_that("a valid launch that was taken out of the measurements is a caution", {
  launches <- made_up()
  view <- view_of(launches[-1, ], runs = planned(launches, status = "ok"))
  expect_equal(cautions(view)$lead, "Valid launches were removed from measurements.csv:")
  expect_match(cautions(view)$text, launches$run_id[1], fixed = TRUE)
})

test_that("a precision that was not reached is a caution", {
  launches <- bind_rows(made_up(ppn = 1L, blocks = 10), made_up(ppn = 2L, blocks = 10, noise = 0.3))
  said <- function(asked) cautions(view_of(launches, manifest = list(analysis = list(precision = asked))))
  expect_equal(said(0.02)$lead, "1 cell is less precise than asked.")
  expect_equal(nrow(said(0.9)), 0)
})

test_that("the plan's warnings reach the report", {
  view <- view_of(made_up(), manifest = list(warnings = list("It fits in cache.", "Another.")))
  expect_equal(cautions(view)$text, "It fits in cache. Method has 1 more.")
  expect_output(method_notes(view), "<li>Another.</li>", fixed = TRUE)
})
