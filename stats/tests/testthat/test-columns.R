test_that("a column has the type that its own table gives it", {
  expect_equal(column_types("measurements")[c("threads", "value")], c(threads = "integer", value = "number"))
  expect_equal(column_types("environment")[["threads"]], "text")
  expect_equal(column_types("differences")[["value"]], "text")
})

test_that("every column has a type, and every fact and problem its words", {
  expect_false(anyNA(unlist(map(names(table_columns), column_types))))
  expect_equal(names(fact_labels), table_columns$environment[-1])
  meaning <- declared_columns$meaning[declared_columns$columns == "untested_because"]
  expect_setequal(names(problem_labels), str_match_all(meaning, "`(\\w+)`")[[1]][, 2])
})
