test_that("each step has its median, and the total is that of each launch's sum", {
  launches <- made_up()
  own <- launches[launches$runtime != "native", ]
  steps <- bind_rows(
    mutate(own, metric = "step_mount_s", value = 0.25), mutate(own, metric = "step_token_s", value = 0.5)
  )
  tables <- tables_of(view_of(bind_rows(launches, steps)))
  rows <- filter(tables$`fixture-steps`$data, runtime == own$runtime[1])
  expect_equal(rows$label, c("Spending the token", "Sending the keys and mounting", "All steps"))
  expect_equal(rows$median_s, c(0.5, 0.25, 0.75))
  expect_null(tables$described)
  expect_null(tables_of(view_of(launches))$`fixture-steps`)
})
