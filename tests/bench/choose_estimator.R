# Compares ways to join a block's paired rounds, on the noise of real launches.
# From the checkout's root: Rscript tests/bench/choose_estimator.R [RESULTS]
# With a results folder of `quick`, it first writes real-rounds.csv from that folder's rounds.

source(file.path("stats", "load.R"), chdir = TRUE)
attach(asNamespace("hpccstats"), name = "hpccstats internals", warn.conflicts = FALSE)
source(file.path("tests", "bench", "simulate_budget.R"))
noise_file <- file.path("tests", "bench", "real-rounds.csv")

# The times of each block's rounds after the first, as a ratio to the block's median.
write_noise <- function(dirs) {
  list_rbind(map(dirs, function(dir) {
    study <- read_study(dir)
    inner_join(
      study$measurements, study$benchmarks[c("benchmark", "headline")],
      by = c("benchmark", metric = "headline")
    ) |>
      select(-value) |>
      inner_join(filter(study$rounds, between(round, 2, 41)), by = c("run_id", "metric")) |>
      transmute(
        benchmark,
        cell = paste(nodes, ppn, threads, size, sep = "x"),
        block = paste(match(dir, dirs), block, sep = "-"), round,
        launch = match(runtime, study$runtimes), time = value^worse_sign(metric, study$metrics)
      )
  })) |>
    mutate(time = signif(time / median(time), 3), .by = c(benchmark, cell, block)) |>
    arrange(benchmark, cell, block, round, launch) |>
    pivot_wider(names_from = launch, names_prefix = "launch_", values_from = time) |>
    write_csv(noise_file)
}
if (length(commandArgs(TRUE)) > 0) write_noise(commandArgs(TRUE))

estimators <- c(
  list(
    "ratio of total times" = \(own, base) log(sum(exp(own)) / sum(exp(base))),
    "each launch's median" = \(own, base) median(own) - median(base)
  ),
  map(
    c(mean = 0, "20% trimmed" = 0.2, "30% trimmed" = 0.3, "40% trimmed" = 0.4, median = 0.5),
    function(share) {
      \(own, base) mean(own - base, trim = min(0.5, (floor(share * (length(own) + 1)) + 0.01) / length(own)))
    }
  )
)

# The mean half-width of a benchmark's 95% interval, in percent, from five blocks of each cell.
set.seed(1)
noise <- real_noise(noise_file)
widths <- map(split(noise$cells$ppn, noise$cells$kind) |> imap(list), function(benchmark) {
  rowMeans(replicate(500, {
    variances <- sapply(benchmark[[1]], function(ppn) {
      blocks <- replicate(5, noise$draw(benchmark[[2]], ppn), simplify = FALSE)
      map_dbl(estimators, \(join) var(map_dbl(blocks, \(block) join(block[, 2], block[, 1]))) / 5)
    })
    100 * qt(0.975, 4 * ncol(variances)) * sqrt(rowSums(variances)) / ncol(variances)
  }))
})
widths <- do.call(cbind, set_names(widths, unique(read_csv(noise_file, show_col_types = FALSE)$benchmark)))
print(round(cbind(widths, all = exp(rowMeans(log(widths)))), 2))
