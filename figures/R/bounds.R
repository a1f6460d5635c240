# Draws the upper limits on a transfer rate: the speed of a runtime's cipher and the speed of the link.

bytes_a_second <- c("MB/s" = 1e6, "GB/s" = 1e9)

link_rate <- function(manifest) {
  rate <- as.list(manifest[["site"]])[["link_rate"]]
  if (is.numeric(rate) && length(rate) == 1 && rate > 0) rate
}

show_bit_rate <- function(bits) paste(plain_numbers(bits / 1e9), "Gbit/s")

# Returns one row for each limit: runtime (NA for the link), bound (its name) and rate (bytes per second).
rate_bounds <- function(rows, view) {
  link <- link_rate(view$study$manifest)
  ciphers <- view$described |>
    filter(metric == cipher_metric, shown_unit %in% names(bytes_a_second), value > 0) |>
    filter(runtime %in% rows$runtime) |>
    summarise(rate = median(value * bytes_a_second[shown_unit]), .by = runtime) |>
    arrange(match(runtime, view$styles$runtime)) |>
    mutate(bound = sprintf("cipher of %s", view$styles$label[match(runtime, view$styles$runtime)]))
  bind_rows(ciphers, if (!is.null(link)) tibble(bound = paste(show_bit_rate(link), "link"), rate = link / 8))
}

# In a panel of rates, a limit is a horizontal line. In a panel of latencies, it is the time of one message at
# that rate, drawn only near the measured times. Traffic within a node uses neither the link nor the cipher.
bound_lines <- function(rows, bounds) {
  rows <- filter(rows, shown_unit %in% c(names(bytes_a_second), "\u00b5s"), x > 0, value > 0)
  if (nrow(rows) == 0 || NROW(bounds) == 0) {
    return(tibble())
  }
  mutate(rows, least = min(value) / 2, .by = metric) |>
    filter(nodes > 1) |>
    distinct(across(any_of(c("panel", "metric_row", "shown_unit", "least", "x")))) |>
    cross_join(bounds) |>
    mutate(timed = shown_unit == "\u00b5s", from = if_else(timed, least * rate / 1e6, 0)) |>
    filter(any(x > from), .by = c(panel, from)) |>
    mutate(
      x = pmax(x, from), value = if_else(timed, 1e6 * x / rate, rate / unname(bytes_a_second[shown_unit]))
    )
}

bound_layers <- function(lines, styles, axis) {
  if (nrow(lines) == 0) {
    return(NULL)
  }
  bounds <- distinct(lines, bound, runtime)
  colours <- coalesce(styles$colour[match(bounds$runtime, styles$runtime)], faint_ink)
  lines$place <- axis$at(lines$x)
  c(
    map2(bounds$bound, colours, function(name, colour) {
      geom_line(
        aes(place, value, linetype = bound), lines[lines$bound == name, ],
        colour = colour, linewidth = 0.5, inherit.aes = FALSE,
        show.legend = c(linetype = name == bounds$bound[1], colour = FALSE, shape = FALSE, fill = FALSE)
      )
    }),
    scale_linetype_manual(
      values = set_names(if_else(is.na(bounds$runtime), "12", "52"), bounds$bound), limits = bounds$bound,
      guide = guide_legend(order = 3, ncol = 3, byrow = TRUE, override.aes = list(colour = colours))
    )
  )
}

bound_key <- function(lines) {
  if (nrow(lines) == 0) {
    return("")
  }
  bounds <- distinct(lines, bound, runtime, rate)
  paste0(
    " Dashed lines are limits, as a rate or as the time of one message at that rate: ",
    in_a_row(paste0("the ", bounds$bound, " (", show_number(bounds$rate / 1e6), " MB/s)")), ".",
    if (any(!is.na(bounds$runtime))) {
      paste(
        " A cipher's limit is the median rate at which one core encrypts and then decrypts. If sender and",
        "receiver work at the same time, each pair of ranks can reach twice that."
      )
    },
    if (anyNA(bounds$runtime)) " The link's limit holds for each direction, and a short burst can exceed it."
  )
}
