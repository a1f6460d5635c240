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
  expect_equal(cautions(view)$text, "It fits in cache. The Method section has 1 more.")
})

test_that("only valid launches that are marked as untraced are a caution, and they still count", {
  launches <- made_up()
  runs <- planned(launches, status = "ok", traced = c(FALSE, NA, rep(TRUE, 18)))
  earlier <- mutate(runs[1, ], run_id = "earlier", status = "timeout")
  view <- view_of(launches, runs = bind_rows(earlier, runs))
  expect_equal(cautions(view)$lead, "1 launch can no longer be traced to raw output:")
  expect_equal(report_table(view, "untraced-launches")$run_id, runs$run_id[1])
  expect_identical(view$analysis$summary, view_of(launches)$analysis$summary)
  expect_equal(nrow(cautions(view_of(launches, runs = select(runs, -traced)))), 0)
})

test_that("a program without MPI is no caution, alone or beside one with MPI", {
  launches <- bind_rows(made_up(), made_up(benchmark = "script", metric = "elapsed_s"))
  for (with_mpi in c("hpl", "none")) {
    facts <- transmute(launches, run_id, threads = "1", mpi = if_else(benchmark == with_mpi, "4.1", ""))
    view <- view_of(launches, environment = mutate(facts, blas = mpi, transport = mpi))
    expect_equal(nrow(cautions(view)), 0)
    expect_equal(view$summary$confounders, c("", ""))
  }
})
