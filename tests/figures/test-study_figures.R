test_that("every launch is drawn at its value, in the unit that the axis names", {
  launches <- made_up(metric = c("elapsed_s", "HPL_Tflops"))
  figure <- figures_of(view_of(launches))[["hpl-ppn"]]
  expect_equal(
    sort(drawn(figure)$y), sort(launches$value * if_else(launches$metric == "HPL_Tflops", 1000, 1))
  )
  expect_equal(
    levels(figure$plot$data$metric_row), c("Run time (s)\nlower is better", "HPL (Gflop/s)\nhigher is better")
  )
})

test_that("equal runtimes' lines coincide", {
  lines <- drawn(figures_of(view_of(made_up(c(native = 1, box = 1), noise = 0)))[["hpl-ppn"]], "GeomLine")
  expect_equal(nrow(lines), 4)
  expect_equal(nrow(distinct(lines, x, y)), 2)
})

test_that("the forest shows the analysis's intervals and the margin", {
  view <- view_of(made_up(c(native = 1, a = 2, b = 0.9)), manifest = list(analysis = list(margin = 0.1)))
  forest <- figures_of(view)$overview
  expect_equal(as_percent(drawn(forest)$x), view$analysis$summary$overhead_pct)
  expect_equal(as_percent(drawn(forest, "GeomSegment")$xend), view$analysis$summary$ci_high_pct)
  expect_equal(drawn(forest, "GeomRect")$xmax, log(1.1))
})

test_that("a figure per node is the figure per rank times the ranks of a node", {
  launches <- made_up(benchmark = "stream", metric = "StarSTREAM_Triad", nodes = 3L, ppn = c(2L, 4L))
  figure <- figures_of(view_of(launches))[["stream-per-node"]]
  expect_equal(sort(drawn(figure)$y), sort(launches$value * launches$ppn))
})

test_that("a cell that two threadings share shows under both, and overcommitted ones are marked", {
  launches <- made_up(threading = c("divided", "oversubscribed")) |> filter(ppn > 1 | threading == "divided")
  plan <- planned(launches, also = if_else(ppn == 1, "oversubscribed", ""), overcommitted = ppn == 2)
  view <- view_of(launches, plan = plan)
  figures <- figures_of(view)
  expect_equal(as.vector(table(drawn(figures[["hpl-ppn"]])$PANEL)), c(20, 20))
  bands <- drawn(figures[["hpl-ppn"]], "GeomRect")
  expect_true(nrow(bands) == 2 && all(bands$xmin > 1.5 & bands$xmax < 2.5))
  expect_equal(n_distinct(drawn(figures$threading, "GeomLine")$linetype), 2)
  expect_s3_class(lay_out(figures$threading), "gtable")
  tests <- tables_of(view)[["hpl-t-tests-oversubscribed"]]
  expect_equal(str_ends(c(tests$shown$`ppn 1`, tests$shown$`ppn 2`), dagger), c(FALSE, TRUE))
  single <- filter(view$comparisons, threading == "oversubscribed")
  expect_equal(tests$data$p_worse_ppn_2, single$p_worse)
  expect_equal(tests$data$p_worse_welch_ppn_2, single$p_worse_welch)
  expect_equal(tests$shown$Hypothesis, "HPL < native's")
})

test_that("sizes and thread counts never share a panel", {
  sizes <- figures_of(view_of(unplaced(made_up(size = c(1000, 5e9)))))
  expect_equal(panels_of(sizes[["hpl-ranks"]]), c("N = 1,000", "N = 5,000,000,000"))
  explicit <- made_up(threading = "explicit", ppn = 1L)
  threads <- bind_rows(explicit, mutate(explicit, threads = 2L, run_id = paste0(run_id, "t")))
  expect_equal(
    panels_of(figures_of(view_of(threads))[["hpl-ppn"]]),
    paste0("1 node, N = 1,000\n", c(2, 16), " threads a rank")
  )
})

test_that("a scaling line joins sizes only where the plan grew them with the nodes, and says so", {
  launches <- mutate(made_up(nodes = 1:3, ppn = 1L), size = 1000 * nodes)
  expect_null(figures_of(view_of(launches))$scaling)
  grown <- figures_of(view_of(launches, plan = planned(launches)))
  expect_match(panels_of(grown$scaling), "size follows nodes")
})

test_that("40 node counts and 8 runtimes give few figures, which say what they leave out", {
  launches <- made_up(set_names(rep(1, 8), c("native", letters[1:7])), nodes = 1:40, blocks = 2)
  figures <- figures_of(view_of(launches))
  expect_lte(length(figures), 8)
  expect_match(figures[["hpl-ppn"]]$caption, "the least and the most of 40 node counts")
  expect_equal(nrow(drawn(figures$scaling)), nrow(launches))
  expect_s3_class(lay_out(figures[["overhead-by-cell"]]), "gtable")
})

test_that("thinned panels are owned up to", {
  pages <- paginate(tibble(panel = 1:20), 4, \(rows, suffix, remark) list(c(rows, remark = remark)), 2)
  expect_equal(range(unlist(map(pages, "panel"))), c(1, 20))
  expect_match(pages[[2]]$remark, "Part 2 of 2. Of 20 panels, 8 are drawn")
})

test_that("a message benchmark is drawn against size on logarithmic axes", {
  launches <- made_up(benchmark = "ping", metric = "lat_usec", ppn = 2L, size = 4^(1:3))
  figures <- figures_of(view_of(
    launches,
    benchmarks = tibble(benchmark = "ping", headline = "lat_usec", size_unit = "bytes"),
    metrics = tibble(metric = "lat_usec", better = "lower")
  ))
  points <- drawn(figures[["ping-size"]])
  expect_equal(sort(points$y), sort(log10(launches$value)))
  expect_equal(sort(unique(round(points$x))), c(2, 4, 6))
  expect_equal(drawn(figures[["ping-size-overhead"]])$y, rep(log(1.5), 3), tolerance = 0.05)
})

test_that("an unknown benchmark is drawn, and its direction is not guessed", {
  figures <- figures_of(view_of(made_up(benchmark = "mine", metric = "score")))
  expect_named(figures, "mine-ppn")
  expect_equal(levels(figures[[1]]$plot$data$metric_row), "score\ndirection unknown")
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

test_that("thin or odd data lays out with no warning, and prints no NA", {
  full <- made_up(metric = c("elapsed_s", "launch_s", "HPL_Tflops"), ppn = 1L, blocks = 3)
  studies <- list(
    one_block = filter(full, block == 1),
    one_runtime = filter(full, runtime == "native", metric == "HPL_Tflops"),
    no_baseline = filter(full, runtime == "box", metric == "launch_s"),
    no_headline = filter(full, metric == "elapsed_s"),
    zeroes = mutate(full, value = 0),
    bare = select(filter(full, metric == "HPL_Tflops"), runtime, benchmark, metric, value),
    other_sizes = unplaced(mutate(filter(full, metric == "HPL_Tflops"), size = nchar(runtime))),
    nothing = full[0, ]
  )
  for (name in names(studies)) {
    expect_no_warning({
      view <- view_of(studies[[name]])
      figures <- study_figures(view)
      walk(figures, lay_out)
      tables <- study_tables(view)
      text <- c(
        summary_markdown(list(view = view, title = name, figures = figures, tables = tables)),
        unlist(map(tables, html_table)), unlist(map(figures, \(one) c(one$caption, one$alt)))
      )
    })
    expect_equal(str_subset(text, "\\b(NA|NaN|Inf|NULL)\\b"), character(), label = name)
  }
})
