stalling <- function(times, share, by) times * if_else(runif(length(times)) < share, by, 1)

test_that("a runtime that takes double in one round of five is slower, by its total time", {
  set.seed(1)
  for (trial in 1:10) {
    found <- analyse(study_in_rounds(stalling(noisy(), 0.2, 2), noisy()))$summary
    expect_equal(found$verdict, "slower")
    expect_equal(found$overhead_pct, 20, tolerance = 0.5)
    expect_match(found$note, "it stalls in some rounds")
  }
})

test_that("one long stall in the whole study prevents `equivalent`", {
  set.seed(1)
  own <- noisy()
  own[3, 7] <- 50
  expect_equal(analyse(study_in_rounds(own, noisy(), "elapsed_s", "own"))$summary$verdict, "inconclusive")
})

test_that("stalls that both sides have seldom cost the verdict", {
  set.seed(1)
  verdicts <- map_chr(1:10, function(trial) {
    both <- map(1:2, \(side) stalling(noisy(rounds = 81), 0.05, 2))
    analyse(study_in_rounds(both[[1]], both[[2]]))$summary$verdict
  })
  expect_gte(sum(verdicts == "equivalent"), 9)
})

test_that(
  "stalls that the benchmark's own figure hides prevent `equivalent`, and an evenly longer round does not",
  {
    set.seed(1)
    figure <- in_rounds(noisy(), noisy(), "latency_us")
    beside <- function(run_times) {
      both <- map2(figure, in_rounds(run_times, noisy(), "elapsed_s"), bind_rows)
      analysis_of(both$measurements, rounds = both$rounds)$summary
    }
    hidden <- beside(stalling(noisy(), 0.2, 2))
    expect_equal(hidden$verdict, "inconclusive")
    expect_match(
      hidden$note, "^it may stall: some rounds were so slow that all took [12][0-9]% longer$"
    )
    expect_equal(beside(noisy() * 1.2)$verdict, "equivalent")
  }
)
