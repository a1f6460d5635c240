# Shows numbers by number_formats.csv, which Python reads too. An unknown number is shown as "".

number_formats <- read_definition("number_formats.csv")

grouped_digits <- function(text) str_replace_all(text, "(?<=\\d)(?=(\\d{3})+$)", ",")

# The last format whose `from` the size reaches applies. A whole number gets commas.
shown_digits <- function(kind, size) {
  rows <- number_formats[number_formats$kind == kind, ]
  text <- sprintf(rows$format[findInterval(coalesce(size, 0), as.numeric(rows$from))], as.numeric(size))
  if_else(str_detect(text, "^\\d+$"), grouped_digits(text), text)
}

show_number <- function(x) {
  if_else(is.na(x), "", paste0(if_else(x < 0, "-", ""), shown_digits("value", abs(x))))
}

# A value that is shown as zero has no sign. A note in a CSV file has "-" for its `minus`.
show_percent <- function(x, signed = TRUE, minus = "\u2212") {
  digits <- shown_digits("percent", abs(x))
  sign <- if_else(signed & str_detect(digits, "[^0.]"), if_else(x < 0, minus, "+"), "")
  if_else(is.na(x), "", paste0(sign, digits, "%", recycle0 = TRUE))
}
