# `box` pulls for a second at the size 1000 and for four at 4000, and then starts 0.5 s later than bare metal.
cold_launches <- function(blocks = 3) {
  metrics <- c("cold_start_s", "warm_start_s", "cold_step_start_s", "cold_step_pull_s")
  made_up(c(native = 1, box = 1), "cold-pull", metrics, ppn = 1L, size = c(1000, 4000), blocks = blocks) |>
    mutate(
      start = if_else(runtime == "box", 0.6, 0.1) + block / 1e3, pull = (runtime == "box") * size / 1000,
      value = start * (metric != "cold_step_pull_s") + pull * (metric %in% metrics[c(1, 4)])
    ) |>
    filter(value > 0) |>
    select(-start, -pull)
}

test_that("a job length is never rounded down", {
  expect_equal(
    show_job_length(c(0, 3.01, 42, 99.5, 100, 451, 1230, 5999, 6000, 4e5)),
    c("1 s", "4 s", "42 s", "100 s", "1.7 min", "7.6 min", "21 min", "100 min", "1.7 h", "120 h")
  )
})

test_that("the answer gives the costliest cell's job length, and its chief step", {
  said <- answer(view_of(cold_launches()))
  expect_match(said$sentences$text, fixed = TRUE, paste(
    "box starts cold in under 1% of a job from 7.5 min on Cold pull at size 4,000 (+4.5 s, mostly to pull).",
    "It starts warm in under 1% from 50 s."
  ))
  expect_no_match(said$sentences$text, "is slower")
  expect_match(said$key, "95% bound")
  expect_equal(said$advice, "")
})

test_that("the bound behind a job length is shown, and a start's seconds are those that were measured", {
  launches <- cold_launches() |>
    mutate(value = if_else(runtime == "box", value + block, value * 3^block))
  view <- view_of(launches)
  expect_match(headline(view), "\\(\\+[0-9.]+ s and at most [0-9.]+ s")
  cells <- filter(view$comparisons, metric == "cold_start_s")
  expect_equal(cells$runtime_estimate, cells$runtime_mean)
})

test_that("one block gives only a rough length", {
  expect_match(headline(view_of(cold_launches(1))), "from about 7.5 min")
})

test_that("a cell in which the runtime always failed is not passed over", {
  launches <- cold_launches()
  said <- headline(view_of(filter(launches, runtime == "native" | size == 1000), plan = planned(launches)))
  expect_match(said, "from 2.5 min on Cold pull at size 1,000 .* only 1 of 2 cells")
})

test_that("other benchmarks keep their claims, and other studies get nothing", {
  mixed <- headline(view_of(bind_rows(cold_launches(), made_up())))
  expect_match(mixed, "is slower on .*HPL.*starts cold in under 1%")
  view <- view_of(made_up())
  expect_no_match(paste(headline(view), answer(view)$key), "cold|job length")
  expect_null(c(job_length_figure(view), cold_start_tables(view)))
})

test_that("the bars add up to the cold start, and the points are the job lengths", {
  view <- view_of(cold_launches())
  figures <- figures_of(view)
  bars <- drawn(figures$`cold_pull-cold-steps`, "GeomCol")
  expect_equal(as.numeric(tapply(bars$xmax, bars$PANEL, max)), c(1.602, 4.602))
  expect_equal(10^drawn(figures$`job-length`)$x, c(450, 50))
  expect_no_error(walk(keep(figures, \(figure) figure$section == "cold"), lay_out))
  tables <- tables_of(view)
  expect_equal(tables$`job-length`$data$job_s, c(150, 50, 450, 50))
  expect_equal(tables$`cold-steps`$shown$Pull, c("", "1.00", "", "4.00"))
  expect_null(tables$described)
})

test_that("a runtime with no baseline still has its steps", {
  manifest <- list(analysis = list(baseline = "native"))
  view <- view_of(filter(cold_launches(), runtime == "box"), manifest = manifest)
  expect_named(by_name(cold_start_tables(view)), "cold-steps")
  expect_no_error(walk(cold_step_figures(view, "cold-pull", "cold"), lay_out))
})
