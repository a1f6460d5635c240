# Says what a reader must know about which program ran, and what could not be recorded of it.

program_cautions <- function(view) {
  hosts <- warned_launches(view$study, "hosts-program")
  static <- warned_launches(view$study, "static-mpi")
  unused <- warned_launches(view$study, "unused-volume")
  listed <- function(names) one_line(paste(unique(names), collapse = ", "))
  bind_rows(
    caution(
      nrow(hosts) > 0, "The host's program ran in an image that lacks it.",
      "That goes for ", listed(paste(hosts$benchmark, "under", hosts$runtime)),
      ". Such a result is not of the image's own build."
    ),
    caution(
      nrow(static) > 0, "A program has its MPI linked statically.",
      "For ", listed(static$benchmark), ", the size of the world and the libraries are not recorded, ",
      "and the run time includes starting MPI."
    ),
    caution(
      nrow(unused) > 0, "A program wrote nothing in the encrypted folder.",
      "For ", listed(unused$benchmark), ", the result shows the cost of mounting the folder 'data', ",
      "and not that of encrypted storage."
    )
  )
}
