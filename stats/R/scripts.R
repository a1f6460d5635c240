# The command line that all scripts share, and the two failures that have an exit status of their own.

stop_with_status <- function(status, ...) {
  stop(errorCondition(paste0(...), status = status, class = "hpccstats_error"))
}

stop_input <- function(...) stop_with_status(2, "Bad input: ", ...)

stop_writing <- function(file, why) stop_with_status(3, "Cannot write ", file, ": ", why)

study_from_args <- function(args) {
  given <- function(i) if (length(args) >= i && args[i] != "-") args[i]
  fraction <- function(i, name, below) {
    value <- suppressWarnings(as.numeric(given(i)))
    if (!isTRUE(all(value > 0 & value < below))) {
      stop_input(name, " is '", args[i], "'. Write a positive fraction, such as 0.05.")
    }
    if (length(value) > 0) value
  }
  if (!isTRUE(dir.exists(args[1]))) stop_input("the first argument must be a results folder.")
  measurements <- first_given(given(2), file.path(args[1], "measurements.csv"))
  if (!file.exists(measurements)) stop_input("there is no file ", measurements, ".")
  read_study(args[1], measurements, given(3), fraction(4, "ALPHA", 1), fraction(5, "MARGIN", Inf))
}

run_script <- function(action, needs_out = FALSE, args = commandArgs(TRUE)) {
  # R prints deferred warnings as it exits, which would put them after the error's message.
  before <- options(warn = 1)
  on.exit(options(before))
  tryCatch(
    {
      if (needs_out && length(args) < 6) stop_input("give DIR MEASUREMENTS BASELINE ALPHA MARGIN OUT.")
      study <- study_from_args(args)
      invisible(do.call(action, c(list(study), args[-(1:5)])))
    },
    error = function(error) {
      # purrr and dplyr wrap an error in one of their own.
      cause <- error
      while (!is.null(cause$parent)) cause <- cause$parent
      if (!inherits(cause, "hpccstats_error")) stop(error)
      message(str_replace_all(conditionMessage(cause), "[\r\n]+", " "))
      quit(status = cause$status)
    }
  )
}
