# Shares work between two processes. A login node has other users, so it takes no more.

# As map(), and an error in either process is raised here.
map_in_two <- function(items, action) {
  done <- parallel::mclapply(items, \(item) tryCatch(action(item), error = identity), mc.cores = 2)
  for (failure in keep(done, \(one) inherits(one, "error"))) stop(failure)
  if (some(done, is.null)) stop("A process of R ended early. It may have run out of memory.")
  done
}
