test_that("no p-value is shown as 0 or 1", {
  expect_equal(show_p(c(1e-20, 0.0123, 1, NA)), c("<0.001", "0.012", ">0.999", ""))
})

test_that("sizes that differ never look alike", {
  expect_equal(show_bytes(c(4, 1024, 1025, 2^22, 2^33)), c("4 B", "1 KiB", "1,025 B", "4 MiB", "8 GiB"))
  expect_equal(show_size(c(2^35, 0, 7, NA), c("N", "", "", "N")), c("N = 34,359,738,368", "", "size 7", ""))
})

test_that("a confounder's own semicolons and colons do not split it", {
  launches <- made_up()
  facts <- transmute(launches, run_id, blas = paste0(runtime, "; MPI: x"), cpu_masks = runtime)
  summary <- view_of(launches, environment = facts)$summary
  expect_equal(each_confounder(summary)$code, c("blas", "cpu_masks"))
  expect_equal(each_confounder(summary)$difference[1], "BLAS: box, MPI: x vs native, MPI: x")
  expect_equal(confounder_kinds(c(summary$confounder_codes, "")), c("BLAS and CPU masks", ""))
})

test_that("an interval's end that says nothing is not given as a number", {
  expect_equal(
    show_interval(c(-99.9, 20000, NA), c(1e13, 30000, NA)),
    c("\u221299.9% to any amount", "+20,000% to +30,000%", "")
  )
})

test_that("two noisy blocks give no absurd number in the answer or the findings", {
  for (noise in c(0.1, 0.5, 2)) {
    launches <- made_up(c(native = 1, box = 1.2, again = 1), blocks = 2, ppn = 1L, noise = noise)
    view <- view_of(launches, manifest = controlled)
    said <- c(headline(view), findings(view)$text, unlist(tables_of(view)$answer$shown))
    expect_no_match(said, "e[+]|\\d,\\d{3},\\d{3}", all = TRUE)
  }
})
