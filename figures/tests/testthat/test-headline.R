test_that("the headline follows the verdicts", {
  say <- function(slow, ...) headline(view_of(made_up(c(native = 1, slow), ...)))
  expect_match(say(c(box = 1.5)), "^box is slower than native on HPL \\(\\+(49|50)[.].%\\)[.]$")
  expect_equal(say(c(box = 1)), "box is equivalent: within 5% of native on every benchmark measured.")
  expect_equal(say(c(box = 0.5)), "box is within 5% of native, or faster, on every benchmark measured.")
  expect_match(
    say(c(box = 1), noise = 0.3),
    "^box is inconclusive: not shown to be slower .* The intervals reach up to"
  )
  expect_match(say(c(box = 1.5), blocks = 1), "^box is inconclusive: the data allow no test")
  expect_match(say(c(a = 1.5, b = 2, c = 1)), "^a and b are slower .* largest cost is b's .* c is equivalent")
  expect_match(say(NULL), "^Only native was measured")
})

test_that("an all-clear says which cells it leaves out", {
  launches <- made_up(c(native = 1, box = 1), nodes = 1:2)
  crashed <- view_of(filter(launches, runtime == "native" | nodes + ppn == 2))
  clear <- "box is equivalent: within 5% of native where it could be tested, which leaves out"
  expect_equal(headline(crashed), paste(clear, "3 of 4 cells."))
  expect_match(
    findings(crashed)$text,
    "^Equivalent .within 5%. on HPL. Not every cell could be pooled: only 1 of 4 on"
  )
  one_block <- view_of(filter(launches, nodes + ppn < 4 | block == 1))
  expect_equal(headline(one_block), paste(clear, "1 of 4 cells."))
  no_fft <- view_of(bind_rows(launches, made_up(c(native = 1), "fft", "MPIFFT_Gflops")))
  expect_equal(headline(no_fft), paste(clear, "2 of 6 cells."))
})

test_that("a benchmark that is not pooled speaks through its single comparisons", {
  hpl <- made_up(c(native = 1, box = 1))
  table <- function(slow, ...) made_up(c(native = 1, box = slow), "sizes", "latency_us", ...)
  rates <- function(...) mutate(table(...), value = 1 / value)
  say <- function(...) headline(view_of(bind_rows(...)))
  expect_equal(say(hpl, rates(1)), "box is equivalent: within 5% of native on every benchmark measured.")
  expect_match(say(hpl, rates(1.3, blocks = 1)), "leaves out 2 of 4 cells[.]$")
  expect_match(say(hpl, rates(1, noise = 0.3)), "^box is inconclusive: not shown to be slower")
  expect_equal(say(rates(1.3)), "box is slower than native in single comparisons.")
  expect_match(findings(view_of(rates(1.3)))$text, "^sizes is not pooled; its single comparisons: 2 slower")
})
