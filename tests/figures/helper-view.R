source(file.path("..", "..", "report", "load.R"), chdir = TRUE, local = TRUE)

# Made-up launches. `slow` gives each runtime's true slowdown, and the arguments after it are crossed.
made_up <- function(slow = c(native = 1, box = 1.5), benchmark = "hpl", metric = "HPL_Tflops", nodes = 1L,
                    ppn = 1:2, size = 1000, blocks = 5, threading = "divided", noise = 0.005) {
  set.seed(1)
  expand_grid(benchmark, nodes, ppn, size, threading, block = seq_len(blocks), runtime = names(slow)) |>
    mutate(
      run_id = paste(benchmark, nodes, ppn, size, threading, block, runtime, sep = "-"),
      threads = if_else(threading == "divided", 16L %/% ppn, 16L), ranks = nodes * ppn
    ) |>
    expand_grid(metric) |>
    mutate(
      time = unname(slow[runtime]) * exp(rnorm(n(), 0, noise)),
      value = if_else(str_ends(metric, "_s|_usec"), time, 0.02 / time), time = NULL, unit = ""
    )
}

unplaced <- function(launches) {
  mutate(launches, across(c(block, nodes, ppn, threads), \(x) NA), threading = "")
}

planned <- function(launches, ...) mutate(distinct(select(launches, -metric, -value, -unit)), ...)

# The view of a results folder with these tables, named as their files are.
view_of <- function(measurements, ..., manifest = NULL) {
  dir <- tempfile()
  dir.create(dir)
  on.exit(unlink(dir, recursive = TRUE))
  iwalk(list(measurements = measurements, ...), function(table, name) {
    write_study_table(table, file.path(dir, paste0(name, ".csv")))
  })
  if (!is.null(manifest)) jsonlite::write_json(manifest, file.path(dir, "manifest.json"), auto_unbox = TRUE)
  study <- read_study(dir)
  study_view(study, analyse(study))
}

by_name <- function(parts) set_names(parts, map_chr(parts, "name"))
figures_of <- function(view) by_name(study_figures(view))
tables_of <- function(view) by_name(study_tables(view))

# What the first layer with this geom draws.
drawn <- function(figure, geom = "GeomPoint") {
  layer_data(figure$plot, detect_index(figure$plot$layers, \(layer) inherits(layer$geom, geom)))
}

panels_of <- function(figure) as.character(sort(unique(figure$plot$data$panel)))

lay_out <- function(figure) {
  open_png(tempfile(), figure$width, figure$height)
  on.exit(dev.off())
  ggplotGrob(figure$plot)
}

controlled <- list(analysis = list(baseline = "native", control = "again"))
