test_that("a confounded verdict names both libraries", {
  launches <- made_up()
  facts <- transmute(launches, run_id, blas = if_else(runtime == "box", "reference", "OpenBLAS"))
  view <- view_of(launches, environment = facts)
  expect_match(headline(view), "^box\\* is slower")
  expect_match(findings(view)$text, "BLAS (reference vs OpenBLAS)", fixed = TRUE)
  expect_equal(tables_of(view)$pooled$shown$Verdict, "slower*")
})
