# How often the verdicts of a study with a budget are wrong. It runs the functions of stats/ on studies whose
# truth is known. From the checkout's root: Rscript tests/bench/simulate_budget.R [STUDIES]. Exits 1 if a
# limit is missed.

# The true overhead of each runtime, in total time.
truths <- c(same = 0, margin = log1p(0.05), ten = log1p(0.1))
launches_per_block <- length(truths) + 1

# What multiplies the launches' times in so many `rounds`. The last runtime loses all its time in a `share` of
# them, drawn at random. With a share of 1 its overhead is even.
true_factors <- function(rounds, share) {
  factors <- matrix(exp(c(0, truths)), rounds, launches_per_block, byrow = TRUE)
  factors[, launches_per_block] <- 1 + expm1(truths[["ten"]]) / share * (runif(rounds) < share)
  factors
}

# A source of noise has `cells`, and a function `draw` that gives a block's log times: a row for each round
# after the first, and a column for each launch.

# The machine's speed takes a random walk from turn to turn. Each launch has a level of its own, each round
# has Student's noise with three degrees of freedom, and one round in 30 takes double.
# `erratic` multiplies all the noise of the runtime at the margin.
made_up_noise <- function(erratic = 1) {
  sd <- c(0.01, 0.02, 0.03, 0.05, 0.08, 0.12)
  list(
    cells = tibble(kind = rep(1:6, each = 2), ppn = rep(1:2, 6), rounds = 12, round_s = 0.15, fixed = FALSE),
    draw = function(kind, ppn, rounds) {
      turns <- rounds * launches_per_block
      drift <- cumsum(rnorm(turns, sd = 0.02))[order(rep(seq_len(rounds), launches_per_block), runif(turns))]
      scale <- sd[kind] * ppn * c(1, 1, erratic, 1)
      matrix(drift, rounds, byrow = TRUE) + rep(rnorm(launches_per_block, sd = scale / 5), each = rounds) +
        rep(scale, each = rounds) * rt(turns, 3) / sqrt(3) + log(2) * (runif(turns) < 1 / 30)
    }
  )
}

# Whole blocks of real launches, whose columns are shuffled so that no runtime differs from another.
real_noise <- function(file) {
  rows <- readr::read_csv(file, show_col_types = FALSE) |>
    mutate(kind = match(benchmark, unique(benchmark))) |>
    mutate(ppn = match(cell, unique(cell)), .by = kind)
  times <- as.matrix(rows[paste0("launch_", seq_len(launches_per_block))])
  blocks <- split(seq_len(nrow(rows)), paste(rows$kind, rows$ppn)) |>
    map(\(own) map(split(own, rows$block[own]), \(block) log(times[block, , drop = FALSE])))
  list(
    cells = summarise(rows, rounds = 1 + round(n() / n_distinct(block)), .by = c(kind, ppn)) |>
      mutate(round_s = 2.2 / rounds, fixed = TRUE),
    draw = function(kind, ppn, rounds) {
      own <- blocks[[paste(kind, ppn)]]
      own[[sample.int(length(own), 1)]][, sample.int(launches_per_block), drop = FALSE]
    }
  )
}

with_stalls <- function(noise, share) c(noise, stall_share = share)

# The launches of each cell's next `blocks`, with the columns of a measurement and those that with_rounds()
# adds.
draw_launches <- function(cells, noise) {
  blocks <- mutate(uncount(cells, blocks, .id = "block"), block = block + done)
  drawn <- pmap(list(blocks$kind, blocks$ppn, blocks$rounds - 1), noise$draw)
  id <- rep(seq_along(drawn), map_int(drawn, nrow))
  times <- exp(do.call(rbind, drawn)) * true_factors(length(id), first_given(noise$stall_share, 1))
  list_rbind(map(seq_len(launches_per_block), function(launch) {
    against <- function(other) {
      tibble(time = times[, launch], base = times[, other], pair = id, round = seq_along(id))
    }
    # The identical runtime is the control.
    ratios <- ratios_with_control(against(1), filter(against(2), launch > 2), nrow(blocks))
    mutate(
      blocks[c("study", cell_columns, "block")],
      runtime = if (launch == 1) "native" else paste(study, names(truths)[launch - 1]),
      run_id = paste(benchmark, ppn, block, launch), metric = "latency_us",
      value = exp(group_moments(log(times[, launch]), id, nrow(blocks))$mean),
      within = ratios$within, rounds = ratios$rounds, with_control = ratios$with_control,
      to_trimmed = ratios$trimmed - ratios$geometric, to_total = ratios$total_of_both - ratios$geometric,
      ratios[scatter_columns]
    )
  }))
}

estimates_of <- function(launches, metrics) {
  matched <- match_launches(launches, "native")
  added <- c("to_trimmed", "to_total", "within", "rounds", "with_control", scatter_columns)
  matched$pairs[added] <- launches[match(matched$pairs$run_id, launches$run_id), added]
  mutate(estimate_cells(matched, metrics), headline = TRUE)
}

# As next_stage() does for one study. `account` has each study's spent, looks and last.
plan_stages <- function(estimates, cells, account, budget, settings) {
  single <- judge_cells(estimates, settings)
  pooled <- judge_pooled(estimates, single, settings)
  stale <- c("n", "variance", "within", "threading", "ranks", "is_suspect")
  cells <- measured_cells(single, pooled, select(cells, -any_of(stale)), settings)
  rows <- open_rows(pooled, cells, settings)
  rows$study <- cells$study[match(rows$benchmark, cells$benchmark)]
  rows$b <- cells$kind[match(rows$benchmark, cells$benchmark)]
  cells$b <- cells$kind
  settings$family <- n_distinct(cells$kind)
  of_cells <- split(seq_len(nrow(cells)), cells$study)
  of_rows <- split(seq_len(nrow(rows)), rows$study)
  cells$blocks <- 0
  for (study in which(!account$last)) {
    own <- of_cells[[as.character(study)]]
    mine <- lapply(cells, `[`, own)
    left <- budget - account$spent[study]
    account$looks[study] <- account$looks[study] + 1
    last <- is_last_stage(left, account$spent[study], account$looks[study], 0)
    used <- rowsum(mine$used, mine$b)[, 1]
    blocks <- stage_blocks(
      mine, lapply(rows, `[`, of_rows[[as.character(study)]]), used, left, last, settings
    )
    # The jobs run the blocks by their numbers, and leave out those that do not fit.
    queue <- rep(seq_along(blocks), blocks)[order(sequence(blocks, mine$n))]
    cells$blocks[own] <- tabulate(queue[cumsum(mine$block_s[queue]) <= left], length(own))
    account$last[study] <- last || sum(blocks) == 0
  }
  list(cells = mutate(cells, threading = "", ranks = ppn, done = n), account = account)
}

# Each study spends the `budgets` one after the other, as a user does who raises the budget.
simulate_batch <- function(studies, noise, budgets, metrics) {
  cells <- cross_join(tibble(study = seq_len(studies)), noise$cells) |>
    mutate(
      benchmark = paste(study, kind), nodes = 1L, threads = 1L, threading = "", size = 1, ranks = ppn,
      start_s = 1.8, weight = 1, done = 0, blocks = 2
    )
  settings <- study_settings()
  numbers <- set_names(rep(1, n_distinct(cells$benchmark)), unique(cells$benchmark))
  open <- names(numbers)
  account <- list(spent = numeric(studies))
  launches <- NULL
  for (budget in budgets) {
    account[c("looks", "last")] <- list(numeric(studies), logical(studies))
    repeat {
      if (any(cells$blocks > 0)) {
        launches <- bind_rows(launches, draw_launches(cells, noise))
        cost <- with(cells, blocks * (start_s + rounds * round_s))
        account$spent <- account$spent + group_sums(cost, cells$study, studies)
        estimates <- estimates_of(launches, metrics)
      }
      cells$blocks <- 0
      if (all(account$last)) break
      settings$spending <- list(budgets = numbers, open_benchmarks = open)
      planned <- plan_stages(estimates, cells, account, budget, settings)
      cells <- planned$cells
      account <- planned$account
      anew <- setdiff(cells$benchmark[cells$blocks > 0], open)
      numbers[anew] <- numbers[anew] + 1
      open <- c(open, anew)
    }
    open <- character()
  }
  settings$spending <- list(budgets = numbers)
  judged <- judge_study(estimates, settings)
  c(
    score_verdicts(judged$single, judged$pooled),
    budget_used = 100 * mean(account$spent) / max(budgets)
  )
}

score_verdicts <- function(single, pooled) {
  both <- bind_rows(single = single, pooled = pooled, .id = "level") |>
    mutate(
      kind = word(runtime, 2), truth = as_percent(truths[kind]),
      # Drawing one real block twice can leave no variance, and so no interval. That counts as a miss.
      covered = coalesce(ci_low_pct <= truth & ci_high_pct >= truth, FALSE)
    )
  stated <- filter(both, kind == "ten", !is.na(bound_pct))
  same <- filter(both, kind == "same")
  share <- function(of, called) {
    with(both[both$kind == of, ], tapply(verdict == called, level, mean)[c("single", "pooled")])
  }
  100 * c(
    false_verdict = n_distinct(same$runtime[same$verdict %in% c("slower", "faster")]) /
      n_distinct(same$runtime),
    covered = with(both, tapply(covered, level, mean)[c("single", "pooled")]),
    bound_holds = with(stated, tapply(bound_pct >= truth, level, mean)[c("single", "pooled")]),
    equivalent_at_margin = share("margin", "equivalent"), equivalent_at_10 = share("ten", "equivalent"),
    equivalent_at_0 = share("same", "equivalent"), slower_at_10 = share("ten", "slower")
  )
}

simulate_budget <- function(studies, noise, budgets, seed = 1) {
  set.seed(seed)
  metrics <- read_study(tempfile())$metrics
  sizes <- diff(unique(c(seq(0, studies, by = 250), studies)))
  map(bind_rows(map(sizes, simulate_batch, noise, budgets, metrics)), weighted.mean, w = sizes)
}

# Where the overhead comes from stalls, a row's interval may be that of the typical round, with no bound.
keeps_limits <- function(score, has_stalls = FALSE) {
  worst <- function(name, of = max) of(unlist(score[paste0(name, c(".single", ".pooled"))]), na.rm = TRUE)
  score$false_verdict <= 5 && worst("bound_holds", min) >= 93 && worst("equivalent_at_margin") <= 5 &&
    if (has_stalls) {
      worst("equivalent_at_10") <= 5
    } else {
      worst("covered", min) >= 93 && worst("equivalent_at_10") < 1
    }
}

if (sys.nframe() == 0) {
  source(file.path("stats", "load.R"), chdir = TRUE)
  attach(asNamespace("hpccstats"), name = "hpccstats internals", warn.conflicts = FALSE)
  studies <- as.integer(c(commandArgs(TRUE), 1000)[1])
  real <- real_noise(file.path("tests", "bench", "real-rounds.csv"))
  designs <- list(
    "real noise" = list(real, 270, seed = 1),
    "made-up noise" = list(made_up_noise(), 600, seed = 2),
    "raised twice" = list(made_up_noise(), c(150, 250, 400), seed = 3),
    "one twice as noisy" = list(made_up_noise(erratic = 2), 600, seed = 4),
    "stalls 1 in 10" = list(with_stalls(real, 1 / 10), 270, seed = 5),
    "stalls 1 in 50" = list(with_stalls(real, 1 / 50), 270, seed = 6)
  )
  scores <- parallel::mclapply(designs, \(design) do.call(simulate_budget, c(studies, design)), mc.cores = 2)
  print(round(sapply(scores, unlist), 2))
  passed <- imap_lgl(scores, \(score, name) keeps_limits(score, has_stalls = startsWith(name, "stalls")))
  cat(studies, "studies each. Outside the limits:", if (all(passed)) "none" else names(scores)[!passed], "\n")
  quit(status = as.integer(!all(passed)))
}
