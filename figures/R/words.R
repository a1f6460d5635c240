# Formats numbers and cells for a reader. Every function returns plain text, and "" for an unknown value.

dagger <- "\u2020"

one_line <- function(text) str_squish(str_replace_all(coalesce(as.character(text), ""), "\\p{Cc}", " "))

# Shortens text for a figure. It drops the middle, because related names usually differ at their ends.
clip_text <- function(text, width) str_trunc(one_line(text), width, side = "center", ellipsis = "\u2026")

fold_text <- function(text, width, lines = 2) str_wrap(clip_text(text, width * lines), width)

grouped_digits <- function(text) str_replace_all(text, "(?<=\\d)(?=(\\d{3})+$)", ",")

show_count <- function(x) grouped_digits(format_whole(x))

how_many <- function(n, one, many = paste0(one, "s")) {
  if_else(is.na(n), "", paste(show_count(n), if_else(n == 1, one, many)))
}

# Shows three significant digits, or more if they come before the decimal point.
show_number <- function(x) {
  magnitude <- floor(log10(abs(signif(x, 3))))
  decimals <- as.integer(if_else(is.finite(magnitude), pmax(0, pmin(2 - magnitude, 20)), 0))
  text <- sprintf("%.*f", decimals, x)
  text <- if_else(decimals == 0, grouped_digits(text), text)
  if_else(is.na(x), "", if_else(x != 0 & abs(magnitude) > 6, sprintf("%.2e", x), text))
}

show_percent <- function(x) {
  size <- abs(x)
  text <- case_when(
    size >= 1e7 ~ sprintf("%.0e", size),
    size >= 99.95 & x > 0 ~ show_count(size),
    .default = sprintf("%.1f", size)
  )
  if_else(is.na(x), "", paste0(case_when(text == "0.0" ~ "", x < 0 ~ "\u2212", .default = "+"), text, "%"))
}

show_interval <- function(low, high) {
  if_else(is.na(low), "", paste(show_percent(low), "to", show_percent(high)))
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

# Splits "BLAS: a vs b; threads: 1 vs 2" into its parts.
split_confounders <- function(text) {
  parts <- str_split(text, paste0("; (?=(", paste(c(fact_labels, process_labels), collapse = "|"), "): )"))
  map(parts, \(part) part[nzchar(part)])
}

confounder_kinds <- function(text) {
  distinct <- unique(text)
  kinds <- map_chr(split_confounders(distinct), \(parts) in_a_row(str_remove(parts, ": (?s).*"), Inf))
  kinds[match(text, distinct)]
}
