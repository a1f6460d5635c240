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

test_that("the page and the CSV file both say 'per node'", {
  site <- tables_of(view_of(made_up(), manifest = list(site = list(sockets = 2))))$site
  expect_equal(c(site$shown$Fact, site$data$Fact), c("Sockets per node", "Sockets per node"))
  own <- made_up(c(box = 1), metric = "mine", ppn = 2L)
  described <- tables_of(view_of(bind_rows(made_up(), own)))$described
  expect_match(described$shown$Cell, "2 ranks per node")
  expect_match(described$data$cell, "2 ranks per node")
})

test_that("the machine is described from what was recorded", {
  manifest <- list(
    site = list(embedded = TRUE, sockets = 2, cores_per_socket = 8, memory_bytes = 2^36),
    nodes = map(c("a", "b"), \(name) list(name = name, cpu = "Some CPU", kernel = "6.1")),
    software = list(Slurm = "24.11"), created = "2025-01-02T03:04:05"
  )
  expect_equal(
    machine_line(view_of(made_up(), manifest = manifest)),
    paste(
      "2 nodes on one machine: Some CPU, 16 cores, 64.0 GiB, kernel 6.1. Slurm 24.11.",
      "The study began on 2025-01-02."
    )
  )
  expect_equal(machine_line(view_of(made_up())), "The results folder has no record of the machine.")
})
