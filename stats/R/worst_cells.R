# A mean over cells can hide one that is much slower. This sets the single cells beside their mean.

# The values of `doubt` that lie with single cells. Further blocks of the other cells do not remove them.
doubts_of_cells <- c("slower_cell", "suspect_cell", "sustained")

# Adds `standing` to the judged cells. It is "above" where a cell is shown to be slower by more than the
# margin, and "suspect" where it looks so, by twice its standard error, and is not settled.
with_standing <- function(single, settings) {
  limit <- log1p(settings$margin)
  stands_out <- function(estimate, se) estimate > pmax(limit, 2 * se)
  mutate(
    single,
    standing = case_when(
      is.na(se) ~ "",
      verdict == "slower" & estimate > limit ~ "above",
      ci_low_pct > 100 * settings$margin ~ "suspect",
      stands_out(typical_estimate, pmax(typical_se, sqrt(within / n), na.rm = TRUE)) ~ "suspect",
      stands_out(upper_estimate, upper_se) ~ "suspect",
      .default = ""
    )
  )
}

# Adds to the pooled rows their worst cell, and the counts of cells that stand out. Such a cell takes away
# `equivalent`.
with_worst_cells <- function(pooled, single, settings) {
  cells <- semi_join(filter(single, !is.na(se)), filter(pooled, cells > 1), by = series_columns)
  id <- match(do.call(paste, cells[series_columns]), do.call(paste, pooled[series_columns]))
  count <- function(standing) tabulate(id[cells$standing == standing], nrow(pooled))
  ranked <- order(match(cells$standing, c("above", "suspect")), -cells$estimate)
  worst <- cells[ranked[match(seq_len(nrow(pooled)), id[ranked])], ] |>
    select(all_of(cell_columns[-1]), pct = overhead_pct, ci_low_pct, ci_high_pct, verdict) |>
    mutate(across(where(is.character), \(text) coalesce(text, ""))) |>
    rename_with(\(name) paste0("worst_", name))
  pooled <- mutate(
    bind_cols(pooled, worst),
    cells_above = count("above"), cells_suspect = count("suspect"),
    is_within = verdict == "equivalent" | nzchar(doubt),
    doubt = case_when(
      is_within & cells_above > 0 ~ "slower_cell",
      is_within & cells_suspect > 0 ~ "suspect_cell",
      .default = doubt
    )
  )
  if (settings$released_method) {
    return(pooled)
  }
  mutate(pooled, verdict = case_when(
    doubt == "slower_cell" & significant & estimate > 0 ~ "slower",
    nzchar(doubt) ~ "inconclusive",
    .default = verdict
  ))
}

# The mean of one cell is that cell, so it has one test: the pooled one, which has the better variance.
with_pooled_tests <- function(single, pooled) {
  alone <- filter(pooled, cells == 1, !is.na(se))
  source <- match(do.call(paste, single[series_columns]), do.call(paste, alone[series_columns]))
  rows <- which(!is.na(source) & !is.na(single$se))
  tests <- setdiff(intersect(names(single), names(alone)), c("baseline_mean", "runtime_mean"))
  single[rows, tests] <- alone[source[rows], tests]
  single
}

# The suspect cells that a budget follows up. Where the benchmark is already slower as a whole, those are
# the ones that pass its mean by the margin.
suspect_cells <- function(single, pooled, settings) {
  means <- select(filter(pooled, cells > 1), all_of(series_columns), mean = estimate, of_mean = verdict)
  inner_join(filter(single, standing == "suspect"), means, by = series_columns) |>
    filter(of_mean != "slower" | pmax(estimate, upper_estimate) > mean + log1p(settings$margin))
}
