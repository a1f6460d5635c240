test_that("blocks that ran whole are a caution, with the reason", {
  launches <- made_up()
  why <- "box used 40% of a core while it waited (fuse)"
  runs <- planned(launches, status = "ok", warnings = why) |>
    mutate(warning_codes = note_if(block == 1, "without-turns"))
  found <- cautions(view_of(launches, runs = runs))
  expect_equal(found$lead, "2 blocks could not take turns.")
  expect_match(found$text, why, fixed = TRUE)
})

test_that("a lost table of rounds is a caution", {
  expect_equal(
    cautions(view_of(made_up(metric = c("HPL_Tflops", "first_round_s"))))$lead,
    "rounds.csv is missing or cut."
  )
})

test_that(
  "a budget says what the open verdicts would cost, and an early stop makes the t-tests descriptive",
  {
    launches <- made_up(c(native = 1, box = 1), noise = 0.2)
    spending <- list(counts_nodes = TRUE, spent = 7200, to_settle = 36000, stopped_early = list("hpl"))
    view <- view_of(launches, manifest = list(spending = spending))
    expect_equal(cautions(view)$lead, "The budget left 1 of 1 pooled verdict inconclusive.")
    expect_match(cautions(view)$text, "took 2 node-hours, .* about 10 node-hours more")
    expect_match(tables_of(view)[["hpl-t-tests-divided"]]$caption, "(descriptive)", fixed = TRUE)
    expect_no_match(tables_of(view_of(launches))[["hpl-t-tests-divided"]]$caption, "descriptive")
  }
)
