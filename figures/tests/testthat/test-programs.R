test_that("the host's program in an image, and a static MPI, are cautions", {
  launches <- made_up()
  codes <- "hosts-program static-mpi"
  runs <- planned(launches, status = "ok", warning_codes = note_if(runtime == "box", codes))
  found <- cautions(view_of(launches, runs = runs))
  expect_equal(
    found$lead,
    c("The host's program ran in an image that lacks it.", "A program has its MPI linked statically.")
  )
  expect_match(found$text[1], "hpl under box")
})

test_that("an encrypted folder that a program left unused is a caution", {
  launches <- made_up()
  runs <- planned(launches, status = "ok", warning_codes = note_if(runtime == "box", "unused-volume"))
  found <- cautions(view_of(launches, runs = runs))
  expect_equal(found$lead, "A program wrote nothing in the encrypted folder.")
  expect_match(found$text, "For hpl, ")
})
