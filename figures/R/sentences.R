# Writes each runtime's part of the answer: its claims, with the worst news first, then the causes,
# and then the claims' scope.

# Returns a runtime's `claims`, and the sentences that say what their figures are, as `scope`.
runtime_claims <- function(entries, single, coverage, total, settings) {
  margin <- 100 * settings$margin
  sorted <- worst_first(entries)
  of <- function(outcome) sorted[sorted$outcome == outcome & is.na(sorted$other_work), ]
  within <- filter(entries, outcome == "equivalent")
  hiding <- filter(sorted, cells_above + cells_suspect > 0, overhead_pct < margin)
  # Beside a stall or a slow cell, an upper end within the margin would read as an all-clear.
  open <- filter(of("inconclusive"), !is.na(bound_pct)) |>
    filter(!(stalls | benchmark %in% hiding$benchmark) | pmax(ci_high_pct, bound_pct) > margin)
  unbounded <- filter(of("inconclusive"), is.na(bound_pct))
  has_few_rounds <- coalesce(unbounded$rounds_seen < unbounded$rounds_needed, FALSE)
  in_doubt <- unbounded$doubt == "sustained" | !has_few_rounds
  slower <- anti_join(of("slower"), filter(hiding, cells_above > 0), by = "benchmark")
  singles <- unnamed_singles(single, slower, hiding)
  launch <- launch_claim(single)
  bounded <- bind_rows(within, open)
  worst <- max(entries$worst_pct, -Inf, na.rm = TRUE)
  list(
    claims = c(
      claim_if(slower, "is slower on ", with_estimates(slower)),
      hidden_cell_claims(hiding),
      sustained_claim(unbounded[in_doubt, ]),
      stall_claim(entries),
      single_claim(singles),
      cost_claim(within, total, launch, settings$margin),
      open_claim(open),
      unbounded_claim(unbounded[!in_doubt, ]),
      claim_if(of("faster"), "is faster on ", with_estimates(of("faster"), "at worst ")),
      untested_claims(of("untested"), coverage),
      if (nrow(within) == 0) launch,
      first_round_claims(entries, single, settings$margin)
    ),
    scope = c(
      overruled_sentence(anti_join(entries, unbounded[in_doubt, ], by = "benchmark")),
      mean_sentence(entries, worst %in% c(head(hiding$worst_pct, 2), max(singles$overhead_pct, -Inf))),
      bound_sentence(bounded),
      typical_sentence(filter(bounded, !stalls))
    )
  )
}

# An interval that reaches further shows that the control has few blocks, and not how noisy the machine is.
most_noise_pct <- 1000

# The noise is the furthest that any of the control's intervals reaches from zero, on either side.
control_claims <- function(entries, coverage, view) {
  tested <- filter(entries, outcome != "untested") |> mutate(reach = pmax(-ci_low_pct, ci_high_pct))
  differs <- bind_rows(control_differences(view))
  furthest <- differs[which.max(abs(log_ratio(differs$overhead_pct))), ]
  repeats <- paste("is", one_line(baseline_label(view)), "run again")
  c(
    if (nrow(tested) == 0 || max(tested$reach) >= most_noise_pct) {
      paste0(repeats, ", and needs more launches to show the machine's noise")
    } else {
      paste0(
        repeats, ": the machine's noise is up to ", show_bound(max(tested$reach)), " (on ",
        named(tested[which.max(tested$reach), ]), ")"
      )
    },
    claim_if(
      differs, "differs significantly on ", named(differs), " (", if (nrow(differs) > 1) "up to ",
      show_percent(furthest$overhead_pct), "), so distrust differences of that size"
    ),
    stall_claim(entries),
    if (nrow(tested) > 0) untested_claims(entries[0, ], coverage)
  )
}

# Returns a row for each runtime. Its `text` is the `opening`, the `runtime` and the `rest`.
answer_sentences <- function(view, entries) {
  names <- answered_runtimes(view)
  covered <- coverage(view)
  total <- n_distinct(entries$benchmark)
  rest <- map_chr(names, function(name) {
    own <- function(rows) rows[rows$runtime == name, ]
    single <- own(view$comparisons)
    baseline <- one_line(baseline_label(view))
    said <- if (name %in% view$settings$control) {
      list(claims = control_claims(own(entries), own(covered), view))
    } else {
      runtime_claims(own(entries), single, own(covered), total, view$settings)
    }
    said <- with_cold_starts(said, view, name, own(entries))
    claims <- c(
      first_given(c(other_work_claim(own(entries), baseline), said$claims), "is untested"),
      confounder_claim(own(entries), single, baseline, is_searched(view, own(entries)))
    )
    # A confirmed cause follows the worst news at once. After it, "It" would seem to mean the cause.
    confirmed <- cause_sentences(view, name, is_confirmed = TRUE)
    subjects <- rep("It", length(claims) - 1)
    if (length(confirmed) > 0) subjects[seq_along(subjects) == 1] <- label_of(view, name)
    one_line(paste(collapse = " ", c(
      paste0(claims[1], "."), confirmed, paste0(subjects, " ", claims[-1], ".", recycle0 = TRUE),
      cause_sentences(view, name, is_confirmed = FALSE), said$scope
    )))
  })
  tibble(runtime = names, opening = if (nrow(pending_launches(view$study)) > 0) "So far, " else "", rest) |>
    mutate(text = paste0(opening, one_line(label_of(view, runtime)), " ", rest, recycle0 = TRUE))
}
