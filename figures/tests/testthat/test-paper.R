view <- view_of(made_up())

test_that("a file's name says its width and its colours", {
  files <- write_paper(view, tempfile("100%d"), "answer", grey = TRUE, width = 85 / 25.4)
  expect_true(all(file.exists(files)))
  expect_equal(
    basename(files), c("answer-85mm-grey.png", "answer-85mm-grey.pdf", "answer-85mm.tex", "methods.tex")
  )
})

test_that("a wrong name or width is refused", {
  expect_error(write_paper(view, tempfile(), "answr"), "no figure or table 'answr'. Its figures: overview")
  expect_error(write_paper(view, tempfile(), columns = 3), "columns must be 1 or 2")
  expect_error(write_paper(view, tempfile(), width = 85), "2.5 to 20 inches")
})
