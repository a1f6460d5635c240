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
