test_that("the table has the pooled result of every runtime and benchmark", {
  view <- view_of(timed(a = c(box = 1.5, pod = 1), b = c(box = 1)))
  table <- answer(view)$table
  expect_equal(paste(table$runtime, table$benchmark), c("box a", "box b", "pod a", "pod b"))
  expect_equal(table$verdict, c("slower", "equivalent", "equivalent", "inconclusive"))
  expect_equal(table$overhead[c(1, 4)], c(show_percent(view$summary$overhead_pct[1]), "no result"))
})

test_that("with nothing pooled, the entry is the worst single comparison and is marked", {
  view <- view_of(mutate(made_up(benchmark = "sizes", metric = "latency_us"), value = value^-ppn))
  said <- answer(view)
  expect_equal(said$table$overhead, paste0(show_percent(max(view$comparisons$overhead_pct)), unpooled_mark))
  expect_match(said$key, "The worst single comparison")
})

test_that("the worst runtime and benchmark rank first, and the control second", {
  launches <- timed(a = c(again = 9, p = 1, q = 1.2, r = 1), b = c(again = 1, p = 1, q = 1, r = 2))
  view <- view_of(launches, manifest = controlled)
  expect_equal(
    by_concern(view, answer_entries(view)),
    list(runtimes = c("r", "again", "q", "p"), benchmarks = c("b", "a"), slower = c("r", "q"))
  )
})
