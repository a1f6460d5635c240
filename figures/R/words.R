# Formats numbers and cells for a reader. Every function returns plain text, and "" for an unknown value.

dagger <- "\u2020"

one_line <- function(text) str_squish(str_replace_all(coalesce(as.character(text), ""), "\\p{Cc}", " "))

# Shortens text for a figure. It drops the middle, because related names usually differ at their ends.
clip_text <- function(text, width) str_trunc(one_line(text), width, side = "center", ellipsis = "\u2026")

fold_text <- function(text, width, lines = 2) str_wrap(clip_text(text, width * lines), width)

show_count <- function(x) grouped_digits(format_whole(x))

how_many <- function(n, one, many = paste0(one, "s")) {
  if_else(is.na(n), "", paste(show_count(n), if_else(n == 1, one, many)))
}

# An interval from very few blocks can reach this far, and its end then says nothing.
meaningless_pct <- 1e4

# A large overhead with a narrow interval keeps both its ends.
show_upper_end <- function(low, high) {
  if_else(high >= meaningless_pct & 100 + high > 100 * (100 + low), "any amount", show_percent(high), "")
}

show_range <- function(low, high) if_else(is.na(low), "", paste(show_percent(low), "to", show_percent(high)))

show_interval <- function(low, high) {
  if_else(is.na(low), "", paste(show_percent(low), "to", show_upper_end(low, high)))
}

show_p <- function(p) {
  case_when(is.na(p) ~ "", p < 0.001 ~ "<0.001", p > 0.999 ~ ">0.999", .default = sprintf("%.3f", p))
}

show_fraction <- function(x) paste0(format(100 * x, scientific = FALSE), "%")

# Only a size that is a whole number of units is shortened, so that two sizes never look alike.
show_bytes <- function(x) {
  power <- map_dbl(x, \(one) if (is.na(one) || one <= 0) 0 else sum(one %% 1024^(1:4) == 0))
  if_else(is.na(x), "", paste(show_count(x / 1024^power), c("B", "KiB", "MiB", "GiB", "TiB")[power + 1]))
}

show_size <- function(size, unit) {
  unit <- rep_len(unit, length(size))
  case_when(
    is.na(size) | (unit == "" & size == 0) ~ "",
    unit == "bytes" ~ show_bytes(size),
    unit == "" ~ paste("size", show_count(size)),
    .default = paste(unit, "=", show_count(size))
  )
}

# Joins vectors element by element, and leaves out the empty parts.
join_words <- function(..., sep = ", ") {
  reduce(list(...), \(a, b) paste0(a, if_else(nzchar(a) & nzchar(b), sep, ""), b, recycle0 = TRUE))
}

in_a_row <- function(words, most = 8) {
  if (length(words) > most) words <- c(head(words, most - 1), paste(length(words) - most + 1, "more"))
  if (length(words) < 2) {
    return(paste(words, collapse = ""))
  }
  paste(paste(head(words, -1), collapse = ", "), "and", tail(words, 1))
}

# "divided" and "oversubscribed" imply a thread count. Any other cell has to state its count.
show_threading <- function(threading, threads) {
  if_else(
    threading %in% c("", "explicit"), how_many(threads, "thread per rank", "threads per rank"), threading
  )
}

show_ppn <- function(ppn) how_many(ppn, "rank per node", "ranks per node")

show_cell <- function(cells) {
  ranks <- if_else(cells$placed, "", how_many(cells$ranks, "rank"))
  text <- join_words(
    how_many(cells$nodes, "node"), show_ppn(cells$ppn), ranks, how_many(cells$threads, "thread"),
    if_else(cells$threading == "oversubscribed", cells$threading, ""), cells$size_text
  )
  paste0(if_else(nzchar(text), text, "all launches"), if_else(cells$overcommitted, dagger, ""))
}

show_direction <- function(better) if_else(nzchar(better), paste(better, "is better"), "direction unknown")

confounder_labels <- function(codes) unname(c(fact_labels, process_labels)[codes])

# Gives each of the `rows` once for each of its confounders, with that one's `code` and its `difference`.
each_confounder <- function(rows) {
  codes <- strsplit(rows$confounder_codes, " ", fixed = TRUE)
  each <- rows[rep(seq_along(codes), lengths(codes)), ]
  each$code <- as.character(unlist(codes))
  each$difference <- as.character(unlist(strsplit(rows$confounders, "; ", fixed = TRUE)))
  each
}

# The distinct confounders of the `pooled` and the `single` rows.
all_confounders <- function(pooled, single) {
  columns <- c("confounders", "confounder_codes")
  rows <- distinct(bind_rows(pooled[columns], single[columns])) |> filter(!is.na(confounders))
  distinct(each_confounder(rows), code, difference)
}

confounder_kinds <- function(codes) {
  distinct <- unique(codes)
  kinds <- map_chr(strsplit(distinct, " "), \(each) in_a_row(confounder_labels(each), Inf))
  kinds[match(codes, distinct)]
}

untested_reasons <- function(rows) coalesce(unname(problem_labels[rows$untested_because]), "")
