test_that("a runtime is described with its tool's version", {
  about <- tibble(
    description = c("BoxCE, with MPI.", "The software of x", "", ""), extends = "",
    command = c("/bin/box {program}", "box {program}", "nice {program}", "{program}"),
    version = c("1.2", "1.2", "", "")
  )
  expect_equal(
    runtime_text(about),
    c("BoxCE 1.2, with MPI", "The software of x, under box 1.2", "The command nice {program}", "")
  )
})

test_that("the memo says what ran, how large and how long, and where that ends", {
  launches <- made_up(metric = c("elapsed_s", "HPL_Tflops"), nodes = 1:2, size = c(1000, 2000), noise = 1e-4)
  view <- view_of(launches, manifest = list(spending = list(spent = 5400, counts_nodes = TRUE)))
  expect_equal(what_ran(view), paste(
    "The work was HPL (registers and cache; N = 1,000 to 2,000), on 1 to 2 nodes with 1 to 2 ranks per node.",
    "8 configurations (cells) gave 80 valid launches, in 5 blocks each.",
    "A timed run of the baseline took 1 s. The jobs used 1.5 node-hours."
  ))
  expect_match(not_shown(view), "for file access, for more than 2 nodes, .* Why box is slower on HPL")
  expect_no_match(not_shown(searched()), "Why|file access")
})

test_that("each overhead has its absolute value beside it", {
  table <- answer(view_of(made_up(c(native = 1, box = 2), noise = 0.0001)))$table
  expect_equal(c(baseline_values(table), table$value), c("20.0 Gflop/s", "10.0 Gflop/s"))
  apart <- tibble(benchmark = "a", baseline_value = c("1,200 s", "", "980 s"))
  expect_equal(baseline_values(apart), "980\u20131,200 s")
})
