# Rscript tests/bench/simulate_changes.R [PAIRS]: the error rates of `compare --against`, on made-up studies.
# Each study has six benchmarks of three cells and five blocks, with a run time beside each headline.
# The machine's speed differs by 10% between days, and 1 to 2% more is each runtime's own, the baseline's too.

benchmarks <- tibble::tibble(
  benchmark = c("hpl", "stream", "ptrans", "randomaccess", "fft", "beff"),
  metric = c(
    "HPL_Tflops",
    "StarSTREAM_Triad",
    "PTRANS_GBs",
    "MPIRandomAccess_GUPs",
    "MPIFFT_Gflops",
    "RandomlyOrderedRingLatency_usec"
  ),
  power = c(-1, -1, -1, -1, -1, 1)
)

empty_study <- function() {
  dir <- tempfile()
  write_study_table(
    tibble(runtime = "native", benchmark = "hpl", metric = "HPL_Tflops", value = 1),
    file.path(dir, "measurements.csv")
  )
  read_study(dir)
}

# Many pairs are analysed at once, each as a runtime of its own. Only its ratio to the baseline counts, so a
# runtime also carries the noise and the own drift of its pair's baseline.
one_day <- function(study, swings, change, shared, noise) {
  pairs <- length(swings)
  own <- \(count) rnorm(count * pairs, sd = swings) - rnorm(count * pairs, sd = swings)
  drift <- matrix(own(if (shared) 1 else 6), pairs, 6) + change
  machine <- rnorm(1, sd = 0.1) + rnorm(5, sd = 0.05)
  launches <- expand_grid(pair = 0:pairs, b = 1:6, ppn = 1:3, block = 1:5) |>
    mutate(
      benchmarks[b, ],
      time = exp(
        machine[block] +
          (pair > 0) * (log(1.2) + drift[cbind(pmax(pair, 1), b)] + rnorm(n(), sd = sqrt(2) * noise))
      ),
      runtime = if_else(pair == 0, "native", paste0("box", pair)),
      run_id = as.character(row_number()),
      nodes = 1L,
      ranks = ppn,
      threads = 1L,
      threading = "divided",
      size = 1000,
      unit = ""
    )
  study$measurements <- bind_rows(
    mutate(launches, value = time^power),
    mutate(launches, metric = "elapsed_s", value = time * exp((pair > 0) * rnorm(n(), sd = noise / 2)))
  )[names(study$measurements)]
  study$runtimes <- unique(launches$runtime)
  study
}

# The changes of `pairs` pairs of studies, in which the `changed` benchmarks become slower by `step`.
changes_of <- function(pairs, changed, shared, step = 0.1, swing = NULL, noise = 0.02) {
  swings <- runif(pairs, 2 / 3, 4 / 3) * first_given(swing, usual_swing)
  change <- matrix(log1p(step) * (1:6 %in% changed), pairs, 6, byrow = TRUE)
  study <- empty_study()
  compare_studies(
    one_day(study, swings, change, shared, noise),
    one_day(study, swings, 0, shared, noise),
    swing = swing
  )
}

# The percentage of pairs that fail the gate.
failing <- function(pairs, changed, shared) {
  found <- changes_of(pairs, changed, shared)
  slower <- filter(bind_rows(found$changes, found$cell_changes), counts, verdict == "slower")
  100 * n_distinct(slower$runtime) / pairs
}

# The percentages of headline changes that are called `equivalent`, and whose interval holds the true `step`.
equivalence <- function(pairs, step, swing = NULL) {
  rows <- filter(changes_of(pairs, 1:6, shared = FALSE, step, swing)$changes, counts, headline)
  100 * c(
    equivalent = mean(rows$verdict == "equivalent"),
    covered = mean(rows$ci_low_pct < 100 * step & 100 * step < rows$ci_high_pct)
  )
}

simulate_changes <- function(pairs) {
  set.seed(13)
  sapply(c(shared = TRUE, apart = FALSE), \(shared) {
    map_dbl(list(unchanged = NULL, all = 1:6, one = 1), \(changed) failing(pairs, changed, shared))
  })
}

# The percentage of histories of 100 nights in which `history` marks a change, and one near the 60th.
simulate_history <- function(count, step) {
  set.seed(13)
  marks <- replicate(count, {
    swing <- runif(1, 0.01, 0.02)
    at <- unlist(map(1:6, function(b) {
      y <- rnorm(100, log1p(step) * (b == 1 & 1:100 >= 60), sqrt(2 * swing^2 + 0.007^2))
      find_steps(
        y,
        0.007 * sqrt(rchisq(100, 12) / 12),
        rep(12, 100),
        day_variance("", usual_swing),
        6,
        0.05
      )$steps$at
    }))
    c(any = length(at) > 0, right = any(abs(at - 60) <= 2))
  })
  100 * rowMeans(marks)
}

if (sys.nframe() == 0) {
  source(file.path("stats", "load.R"), chdir = TRUE)
  attach(asNamespace("hpccstats"), name = "hpccstats internals", warn.conflicts = FALSE)
  print(score <- simulate_changes(as.integer(c(commandArgs(TRUE), 2000)[1])))
  for (swing in c(usual_swing, 0.005)) {
    print(sapply(c(unchanged = 0, by_5 = 0.05, by_7 = 0.07), \(step) equivalence(500, step, swing)))
  }
  print(sapply(c(unchanged = 0, by_3 = 0.03, by_10 = 0.1), \(step) simulate_history(1000, step)))
  quit(status = as.integer(any(score["unchanged", ] > 5, score["all", ] < 80)))
}
