test_that("a figure per node is the figure per rank times the ranks of a node", {
  launches <- made_up(benchmark = "stream", metric = "StarSTREAM_Triad", nodes = 3L, ppn = c(2L, 4L))
  figure <- figures_of(view_of(launches))[["stream-per-node"]]
  expect_equal(sort(drawn(figure)$y), sort(launches$value * launches$ppn))
})

test_that("a runtime that isolates one thing is set against what it extends and the baseline", {
  runtimes <- list(
    list(name = "box"), list(name = "ipc", extends = "box", isolates = "IPC"),
    list(name = "orphan", extends = "absent", isolates = "UTS")
  )
  launches <- made_up(c(native = 1, box = 2, ipc = 3, orphan = 1.2))
  view <- view_of(launches, manifest = list(runtimes = runtimes))
  table <- tables_of(view)$isolation$data
  expect_equal(table$extends, c("box", "native"))
  expect_equal(table$step_overhead_pct, c(50, 20), tolerance = 0.03)
  expect_equal(table$overhead_pct, c(200, 20), tolerance = 0.03)
  expect_match(isolation_findings(view)$text[1], "^Slower on HPL \\(\\+(49|50)")
})
