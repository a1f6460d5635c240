first <- launches(native = base_values, control = base_values * wobble, box = base_values / 1.2 / rev(wobble))
manifest <- list(analysis = list(baseline = "native", control = "control"))

with_addition <- function(control = 1) {
  later <- launches(
    native = base_values / 2,
    control = base_values / 2 / control * wobble,
    new = base_values / 3 * wobble
  ) |>
    mutate(block = block + 10000L, run_id = paste0(run_id, "+"))
  analysis_of(bind_rows(first, later), manifest = c(manifest, list(added = list(new = 10000))))
}

test_that("an added runtime changes no earlier row, and is paired with its own baseline", {
  before <- analysis_of(first, manifest = manifest)
  after <- with_addition()
  for (table in c("comparisons", "summary", "pairs")) {
    expect_equal(filter(after[[table]], runtime != "new"), before[[table]])
  }
  added <- filter(after$summary, runtime == "new")
  expect_close(1 + added$overhead_pct / 100, 1.5 / exp(mean(log(wobble))))
  expect_equal(added$note, "")
})

test_that("a control that differs in the added blocks casts doubt on the added runtime", {
  expect_match(filter(with_addition(1.3)$summary, runtime == "new")$note, "the control differs")
})
