# How often the verdicts of a study with a budget are wrong. It runs the functions of stats/ on studies whose
# truth is known. From the checkout's root: Rscript tests/bench/simulate_budget.R [STUDIES [PATTERN]].
# The pattern chooses designs by their names. Exits 1 if a limit is missed.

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
# `erratic` multiplies all the noise of the runtime at the margin. The launches' levels scatter by `apart`
# times as much as the rounds.
made_up_noise <- function(erratic = 1, apart = 0.2) {
  sd <- c(0.01, 0.02, 0.03, 0.05, 0.08, 0.12)
  list(
    cells = tibble(
      kind = rep(1:6, each = 2), ppn = rep(1:2, 6), rounds = 12, start_s = 1.8, round_s = 0.15, fixed = FALSE
    ),
    draw = function(kind, ppn, rounds) {
      turns <- rounds * launches_per_block
      drift <- cumsum(rnorm(turns, sd = 0.02))[order(rep(seq_len(rounds), launches_per_block), runif(turns))]
      scale <- sd[kind] * ppn * c(1, 1, erratic, 1)
      level <- rnorm(launches_per_block, sd = apart * scale)
      matrix(drift, rounds, byrow = TRUE) + rep(level, each = rounds) +
        rep(scale, each = rounds) * rt(turns, 3) / sqrt(3) + log(2) * (runif(turns) < 1 / 30)
    }
  )
}

# A sliced launch has one value, and no rounds. A block's launches meet the machine in the same state, so its
# speed cancels, and what is left has Student's noise with three degrees of freedom. A cell's first two blocks
# run whole, as do those of a cell that is followed up.
sliced_noise <- function(whole_sd = 0.05) {
  sd <- c(0.003, 0.005, 0.01, 0.015, 0.02, 0.04)
  list(
    cells = tibble(kind = 1:6, ppn = 1L, rounds = 2, start_s = 1, round_s = 1.5, fixed = TRUE),
    draw = \(kind, ppn, rounds) rbind(rnorm(1, sd = 0.1) + sd[kind] * rt(launches_per_block, 3) / sqrt(3)),
    whole_sd = whole_sd
  )
}

# Splits a cell's real blocks into each launch's own `level` and the `rest`. A level is the launch's typical
# round against the others', less the part that the rounds' noise explains.
split_levels <- function(blocks) {
  against_others <- map(blocks, \(times) times - apply(times, 1, median))
  levels <- map(against_others, \(times) apply(times, 2, median))
  of_rounds <- mean(map_dbl(against_others, \(times) pi / 2 * mean(apply(times, 2, mad)^2) / nrow(times)))
  kept <- sqrt(max(0, 1 - of_rounds / max(mean(map_dbl(levels, var)), 1e-12)))
  map2(blocks, levels, \(times, level) list(level = kept * level, rest = sweep(times, 2, kept * level)))
}

# Blocks of real launches, whose columns are shuffled so that no runtime differs from another. A longer block
# goes on with the rounds of further ones, and keeps the levels of the first.
real_noise <- function(file) {
  rows <- readr::read_csv(file, show_col_types = FALSE) |>
    mutate(kind = match(benchmark, unique(benchmark))) |>
    mutate(ppn = match(cell, unique(cell)), .by = kind)
  times <- as.matrix(rows[paste0("launch_", seq_len(launches_per_block))])
  blocks <- split(seq_len(nrow(rows)), paste(rows$kind, rows$ppn)) |>
    map(\(own) split_levels(map(split(own, rows$block[own]), \(block) log(times[block, , drop = FALSE]))))
  list(
    # A pilot's rounds take twice as long as its starts.
    cells = summarise(rows, rounds = 1 + round(n() / n_distinct(block)), .by = c(kind, ppn)) |>
      mutate(start_s = 1, round_s = 2 / rounds, fixed = FALSE),
    draw = function(kind, ppn, rounds) {
      own <- blocks[[paste(kind, ppn)]]
      drawn <- NULL
      while (NROW(drawn) < rounds) {
        block <- own[[sample.int(length(own), 1)]]
        order <- sample.int(launches_per_block)
        if (is.null(drawn)) level <- block$level[order]
        drawn <- rbind(drawn, block$rest[, order, drop = FALSE])
      }
      drawn[seq_len(rounds), , drop = FALSE] + rep(level, each = rounds)
    }
  )
}

with_stalls <- function(noise, share) c(noise, stall_share = share)

# Other work hits so many turns of the usual length, and the job repeats rounds as docs/method.md says.
with_repeats <- function(noise, hit_chance = 0.04) c(noise, hit_chance = hit_chance)

# Returns the `times` with what other work takes from them, and whether each round is `kept`. A turn is hit in
# proportion to its length, and a long one is rated as its launch's last ordinary turn was.
disturb <- function(times, id, hit_chance) {
  usual <- exp(apply(log(times), 2, \(own) group_moments(own, id, max(id))$mean[id]))
  length <- times / usual
  loss <- (runif(length(times)) < 1 - (1 - hit_chance)^length) * rexp(length(times))
  is_first <- !duplicated(id)
  last_ordinary <- cummax(seq_along(times) * (length <= 1.5 + loss / 2 | is_first))
  is_disturbed <- matrix(loss[last_ordinary] > 0.03, nrow(times))
  list(times = times + loss * usual, kept = rowSums(is_disturbed) == 0 | is_first)
}

# The launches of each cell's next `blocks`, with the columns of a measurement and those that with_rounds()
# adds.
draw_launches <- function(cells, noise) {
  blocks <- mutate(uncount(cells, blocks, .id = "block"), block = block + done)
  drawn <- pmap(list(blocks$kind, blocks$ppn, blocks$rounds - 1), noise$draw)
  id <- rep(seq_along(drawn), map_int(drawn, nrow))
  times <- exp(do.call(rbind, drawn)) * true_factors(length(id), first_given(noise$stall_share, 1))
  is_sliced <- !is.null(noise$whole_sd)
  blocks$checks_slices <- is_sliced & (blocks$block <= 2 | blocks$followed)
  blocks$interleaving <- if (is_sliced) if_else(blocks$checks_slices, "whole", "slices") else "rounds"
  if (is_sliced) times <- times * exp(rnorm(length(times), sd = noise$whole_sd) * blocks$checks_slices)
  if (!is.null(noise$hit_chance)) {
    disturbed <- disturb(times, id, noise$hit_chance)
    times <- disturbed$times[disturbed$kept, ]
    id <- id[disturbed$kept]
  }
  list_rbind(map(seq_len(launches_per_block), function(launch) {
    against <- function(other) {
      tibble(time = times[, launch], base = times[, other], pair = id, round = seq_along(id))
    }
    launches <- mutate(
      blocks[c("study", cell_columns, "block", "checks_slices", "interleaving")],
      runtime = if (launch == 1) "native" else paste(study, names(truths)[launch - 1]),
      run_id = paste(benchmark, ppn, block, launch), metric = "latency_us",
      value = exp(group_moments(log(times[, launch]), id, nrow(blocks))$mean)
    )
    if (launch == 1 || is_sliced) {
      return(launches)
    }
    # The identical runtime is the control.
    ratios <- ratios_with_control(against(1), filter(against(2), launch > 2), nrow(blocks))
    mutate(
      launches,
      within = ratios$within, rounds = ratios$rounds, with_control = ratios$with_control,
      to_trimmed = ratios$trimmed - ratios$geometric, to_total = ratios$total_of_both - ratios$geometric,
      ratios[scatter_columns]
    )
  }))
}

estimates_of <- function(launches, metrics, settings) {
  matched <- match_launches(launches, "native")
  added <- c("to_trimmed", "to_total", "within", "rounds", "with_control", scatter_columns)
  added <- intersect(added, names(launches))
  matched$pairs[added] <- launches[match(matched$pairs$run_id, launches$run_id), added]
  study <- list(
    runs = launches,
    settings = modifyList(settings, list(control = paste(unique(launches$study), "same"))),
    benchmarks = tibble(benchmark = unique(launches$benchmark), headline = "latency_us")
  )
  found <- estimate_with_sustained(matched, \(matched) estimate_cells(matched, metrics), study)
  mutate(found$estimates, headline = TRUE)
}

# What a stage's jobs cost besides their blocks.
stage_cost <- 7

cost_columns <- c(
  "study", "kind", "benchmark", "nodes", "ppn", "threads", "size", "start_s", "round_s", "rounds", "fixed",
  "weight"
)

# As next_stage() does for one study. `account` has each study's spent, looks and last.
plan_stages <- function(estimates, cells, account, budget, settings) {
  single <- judge_cells(estimates, settings)
  pooled <- judge_pooled(estimates, single, settings)
  growth <- budget_growth(budget - mean(account$spent), mean(account$spent))
  done <- set_names(cells$done, paste(cells$benchmark, cells$ppn))
  cells <- measured_cells(single, pooled, with_followed_cells(cells[cost_columns], single), growth, settings)
  rows <- open_rows(pooled, cells, settings)
  rows$study <- cells$study[match(rows$benchmark, cells$benchmark)]
  rows$b <- cells$kind[match(rows$benchmark, cells$benchmark)]
  cells$b <- cells$kind
  settings$family <- n_distinct(cells$kind)
  of_cells <- split(seq_len(nrow(cells)), cells$study)
  of_rows <- split(seq_len(nrow(rows)), rows$study)
  blocks <- numeric(nrow(cells))
  rounds <- cells$rounds
  for (study in which(!account$last)) {
    own <- of_cells[[as.character(study)]]
    mine <- lapply(cells, `[`, own)
    left <- budget - account$spent[study]
    account$looks[study] <- account$looks[study] + 1
    last <- is_last_stage(left, account$spent[study], account$looks[study], stage_cost)
    used <- rowsum(mine$used, mine$b)[, 1]
    planned <- stage_blocks(
      mine, lapply(rows, `[`, of_rows[[as.character(study)]]), used, left - stage_cost, last, settings
    )
    # The jobs run the blocks by their numbers, and leave out those that do not fit.
    queue <- rep(seq_along(own), planned$blocks)[order(sequence(planned$blocks, mine$n))]
    blocks[own] <- tabulate(queue[cumsum(planned$block_s[queue]) <= left - stage_cost], length(own))
    rounds[own] <- planned$rounds
    # As in campaign/ledger.py, a further stage follows while what is left over is worth its jobs.
    over <- left - stage_cost - sum(blocks[own] * planned$block_s)
    is_over <- sum(blocks[own]) == 0 || over < 2 * stage_cost
    account$last[study] <- is_over || account$looks[study] >= early_looks
  }
  cells[c("blocks", "rounds")] <- list(blocks, rounds)
  cells <- mutate(cells, threading = "", ranks = ppn, done = done[paste(benchmark, ppn)])
  list(cells = cells, account = account)
}

# Each study spends the `budgets` one after the other, as a user does who raises the budget.
simulate_batch <- function(studies, noise, budgets, metrics, margin) {
  cells <- cross_join(tibble(study = seq_len(studies)), noise$cells) |>
    mutate(
      benchmark = paste(study, kind), nodes = 1L, threads = 1L, threading = "", size = 1, ranks = ppn,
      followed = FALSE, weight = 1, done = 0, blocks = if (is.null(noise$whole_sd)) 2 else 5
    )
  settings <- study_settings(margin = margin)
  numbers <- set_names(rep(1, n_distinct(cells$benchmark)), unique(cells$benchmark))
  open <- names(numbers)
  account <- list(spent = numeric(studies))
  launches <- NULL
  for (budget in budgets) {
    account[c("looks", "last")] <- list(numeric(studies), logical(studies))
    repeat {
      if (any(cells$blocks > 0)) {
        launches <- bind_rows(launches, draw_launches(cells, noise))
        cost <- group_sums(with(cells, blocks * (start_s + rounds * round_s)), cells$study, studies)
        account$spent <- account$spent + cost + stage_cost * (cost > 0)
        estimates <- estimates_of(launches, metrics, settings)
      }
      cells <- mutate(cells, done = done + blocks, blocks = 0)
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
  same <- filter(judged$pooled, endsWith(runtime, "same"))
  c(
    score_verdicts(judged$single, judged$pooled),
    budget_used = 100 * mean(account$spent) / max(budgets),
    total_width = with(same, median(total_ci_high_pct - total_ci_low_pct, na.rm = TRUE)),
    typical_within = with(same, 100 * mean(pmax(-typical_ci_low_pct, typical_ci_high_pct) < 100 * margin))
  )
}

score_verdicts <- function(single, pooled) {
  both <- bind_rows(single = single, pooled = pooled, .id = "level") |>
    mutate(
      kind = word(runtime, 2), truth = as_percent(truths[kind]),
      # Drawing one real block twice can leave no variance, and so no interval. That counts as a miss.
      covered = coalesce(ci_low_pct <= truth & ci_high_pct >= truth, FALSE),
      typical_covered = typical_ci_low_pct <= truth & typical_ci_high_pct >= truth,
      total_covered = total_ci_low_pct <= truth & total_ci_high_pct >= truth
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
    typical_covered = mean(filter(both, level == "pooled", kind != "ten")$typical_covered, na.rm = TRUE),
    total_covered = mean(filter(both, level == "pooled")$total_covered, na.rm = TRUE),
    bound_holds = with(stated, tapply(bound_pct >= truth, level, mean)[c("single", "pooled")]),
    equivalent_at_margin = share("margin", "equivalent"), equivalent_at_10 = share("ten", "equivalent"),
    equivalent_at_0 = share("same", "equivalent"), slower_at_10 = share("ten", "slower")
  )
}

simulate_budget <- function(studies, noise, budgets, seed = 1, margin = 0.05) {
  set.seed(seed)
  metrics <- read_study(tempfile())$metrics
  sizes <- diff(unique(c(seq(0, studies, by = 250), studies)))
  map(bind_rows(map(sizes, simulate_batch, noise, budgets, metrics, margin)), weighted.mean, w = sizes)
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
    "real noise" = list(real, 270),
    "made-up noise" = list(made_up_noise(), 600),
    "raised twice" = list(made_up_noise(), c(200, 400, 800)),
    "one twice as noisy" = list(made_up_noise(erratic = 2), 600),
    "launches differ" = list(made_up_noise(apart = 1), 600),
    "slices" = list(sliced_noise(), 400),
    "repeats" = list(with_repeats(real), 270),
    "stalls 1 in 10" = list(with_stalls(real, 1 / 10), 270),
    "stalls 1 in 50" = list(with_stalls(real, 1 / 50), 270),
    "stalls 1 in 50, repeats" = list(with_repeats(with_stalls(real, 1 / 50)), 270)
  )
  designs <- map2(designs, seq_along(designs), \(design, seed) c(design, seed = seed))
  if (length(commandArgs(TRUE)) > 1) designs <- designs[grep(commandArgs(TRUE)[2], names(designs))]
  scores <- parallel::mclapply(designs, \(design) do.call(simulate_budget, c(studies, design)), mc.cores = 2)
  print(round(sapply(scores, unlist), 2))
  passed <- imap_lgl(scores, \(score, name) keeps_limits(score, has_stalls = startsWith(name, "stalls")))
  cat(studies, "studies each. Outside the limits:", if (all(passed)) "none" else names(scores)[!passed], "\n")
  quit(status = as.integer(!all(passed)))
}
