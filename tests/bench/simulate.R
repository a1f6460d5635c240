# How often the verdicts are wrong, on made-up studies whose truth is known, with the functions of stats/.
# From the checkout's root: Rscript tests/bench/simulate.R [STUDIES]. Exits 1 if a limit is missed.

# Coefficients of variation of 16 identical bare-metal launches on a shared two-core machine.
launch_noise <- c(hpl = 0.07, stream = 0.12, ptrans = 0.13, fft = 0.19, beff = 0.25, randomaccess = 0.33)
drift_per_block <- 0.1
cells_per_benchmark <- 3

# Many studies go through the functions at once: each has a runtime name and a size of its own, and so its
# own baseline launches and Holm families.
simulated_cells <- function(studies) {
  expand_grid(size = seq_len(studies), benchmark = names(launch_noise), ppn = seq_len(cells_per_benchmark)) |>
    mutate(nodes = 1L, threads = 1L, threading = "divided", ranks = ppn, done = 0, level = 0)
}

# Blocks `done` + 1 to `blocks` of each cell. The runtime is the baseline under another name. The machine's
# speed takes a random walk from block to block, and a launch's two metrics share most of their noise.
simulated_launches <- function(cells, tables, disturbed) {
  more <- cells$blocks - cells$done
  index <- rep(seq_len(nrow(cells)), more)
  steps <- rnorm(length(index), sd = drift_per_block)
  walk <- cumsum(steps)
  drift <- cells$level[index] + walk - rep((walk - steps)[cumsum(more) - more + 1], more)
  blocks <- mutate(cells[index, cell_columns], block = sequence(more, cells$done + 1), run_id = "")
  both <- bind_rows(mutate(blocks, runtime = "native"), mutate(blocks, runtime = as.character(size)))
  noise <- unname(sqrt(log1p(launch_noise^2))[both$benchmark])
  slowness <- rep(drift, 2) + rnorm(nrow(both), sd = noise) + log(2) * (runif(nrow(both)) < disturbed)
  headline <- tables$benchmarks$headline[match(both$benchmark, tables$benchmarks$benchmark)]
  list(
    level = drift[cumsum(more)],
    measurements = bind_rows(
      mutate(both, metric = headline, value = exp(worse_sign(headline, tables$metrics) * slowness)),
      mutate(both, metric = "elapsed_s", value = exp(0.7 * slowness + rnorm(n(), sd = noise / 2)))
    )
  )
}

# Each study's final estimates, after as many rounds as the precision rule asks for.
simulated_estimates <- function(studies, settings, tables, disturbed) {
  cells <- mutate(simulated_cells(studies), blocks = settings$repetitions)
  measurements <- NULL
  finished <- list()
  while (nrow(cells) > 0) {
    fresh <- simulated_launches(cells, tables, disturbed)
    measurements <- bind_rows(measurements, fresh$measurements)
    estimates <- match_launches(measurements, "native") |>
      estimate_cells(tables$metrics) |>
      mark_headlines(tables$benchmarks)
    cells <- mutate(cells, done = blocks, level = fresh$level, blocks = NULL)
    cells <- if (is.null(settings$precision)) {
      cells[0, ]
    } else {
      wide <- wide_cells(estimates, rename(cells, block = done), settings)
      inner_join(cells, select(filter(wide, !capped), -capped), by = cell_columns)
    }
    key <- c("size", "benchmark", "ppn")
    finished <- c(finished, list(anti_join(estimates, cells, by = key)))
    measurements <- semi_join(measurements, cells, by = key)
  }
  bind_rows(finished)
}

score_batch <- function(estimates, settings) {
  single <- judge(estimates, settings)
  pooled <- judge(pool_cells(estimates), settings)
  covered <- function(judged) mean(judged$ci_low_pct <= 0 & judged$ci_high_pct >= 0)
  wrong <- bind_rows(single, pooled) |> filter(verdict %in% c("slower", "faster"))
  # A true overhead moves the estimate and nothing else: neither its error nor when repetition stops.
  costing <- function(overhead, pool = identity) {
    judge(pool(mutate(estimates, estimate = estimate + log1p(overhead))), settings)$verdict
  }
  100 * c(
    false_verdict = n_distinct(wrong$runtime) / n_distinct(single$runtime),
    covered_single = covered(single),
    covered_pooled = covered(pooled),
    equivalent_at_10_single = mean(costing(0.1) == "equivalent"),
    equivalent_at_10_pooled = mean(costing(0.1, pool_cells) == "equivalent"),
    found_30_single = mean(costing(0.3) == "slower"),
    found_30_pooled = mean(costing(0.3, pool_cells) == "slower")
  )
}

# Percentages, and the mean number of blocks of a cell. `disturbed` is the share of launches that take double.
simulate <- function(studies, analysis, disturbed = 0, seed = 1) {
  set.seed(seed)
  settings <- study_settings(list(analysis = analysis))
  tables <- read_study(tempfile())
  sizes <- diff(unique(c(seq(0, studies, by = 250), studies)))
  scores <- map(sizes, function(size) {
    estimates <- simulated_estimates(size, settings, tables, disturbed)
    c(score_batch(estimates, settings), blocks = mean(estimates$n))
  })
  map(bind_rows(scores), weighted.mean, w = sizes)
}

within_limits <- function(score, fixed) {
  covered <- c(score$covered_single, score$covered_pooled)
  score$false_verdict <= 5 &&
    all(if (fixed) covered >= 93 & covered <= 97 else covered >= 92) &&
    max(score$equivalent_at_10_single, score$equivalent_at_10_pooled) < 1
}

if (sys.nframe() == 0) {
  source(file.path("stats", "load.R"), chdir = TRUE)
  attach(asNamespace("hpccstats"), name = "hpccstats internals", warn.conflicts = FALSE)
  studies <- as.integer(c(commandArgs(TRUE), 5000)[1])
  until_precise <- list(repetitions = 10, precision = 0.1, max_repetitions = 40)
  scores <- list(
    "5 blocks" = simulate(studies, list(repetitions = 5)),
    "5, disturbed" = simulate(studies, list(repetitions = 5), disturbed = 0.05, seed = 2),
    "precision 10%" = simulate(studies, until_precise, seed = 3)
  )
  print(round(sapply(scores, unlist), 2))
  passed <- map2_lgl(scores, c(TRUE, FALSE, FALSE), within_limits) # only normal noise has an upper limit
  cat(studies, "studies each. Outside the limits:", if (all(passed)) "none" else names(scores)[!passed], "\n")
  quit(status = as.integer(!all(passed)))
}
