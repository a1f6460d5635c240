test_that("thin or odd data gives a brief, with no warning", {
  for (launches in thin_studies()) {
    expect_no_warning(file <- write_brief(view_of(launches), tempfile("100%d")))
    expect_identical(readChar(file, 4, useBytes = TRUE), "%PDF")
  }
})

test_that("the longest texts still fit the page", {
  long <- strrep("Wide words ", 400)
  view <- view_of(
    timed(a = c(box = 2, pod = 3)),
    manifest = list(name = long, warnings = list(long), software = list(MPI = long))
  )
  said <- answer(view)
  said$sentences$rest <- long
  expect_lte(on_paper(brief_page(view, said)$height), brief_height + 1e-9)
  expect_lt(on_paper(brief_cautions(tibble(lead = rep("A long lead.", 40), text = long))$height), 2.8)
})
