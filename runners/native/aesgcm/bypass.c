/* Refuses programs whose messages would go round this library, before they start. */
#include "aesgcm.h"

#include <dlfcn.h>
#include <link.h>

static int inspect(struct dl_phdr_info *library, size_t size, void *extra) {
  (void)size, (void)extra;
  const char *name = basename(library->dlpi_name);
  if (!strncmp(name, "liboshmem", strlen("liboshmem")))
    fail("OpenSHMEM would send data in the clear, as its calls bypass MPI's C functions (the program loads %s)", name);
#ifdef MPICH_VERSION
  if (!strncmp(name, "libmpi", strlen("libmpi")) && strstr(name, "fort"))
    fail("Fortran is covered only with Open MPI, and could send data in the clear (the program loads %s)", name);
#endif
  return 0;
}

/* Another profiling library that comes first, or Fortran bindings linked into the program, would hand these straight to MPI. */
static void refuse_other_wrappers(void) {
  static const char *const calls[] = {
      "MPI_Send",      "MPI_Isend",      "MPI_Sendrecv",   "MPI_Bcast",     "MPI_Gather",     "MPI_Reduce",
      "MPI_Allreduce", "MPI_Allgather",  "MPI_Alltoall",   "mpi_send_",     "mpi_isend_",     "mpi_sendrecv_",
      "mpi_bcast_",    "mpi_gather_",    "mpi_reduce_",    "mpi_alltoall_", "mpi_allreduce_", "mpi_allgather_",
      "mpi_send_f08_", "mpi_isend_f08_", "mpi_bcast_f08_", "mpi_allreduce_f08_"};
  Dl_info ours, first;
  if (!dladdr(&settings, &ours)) return;
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
    if (dladdr(dlsym(RTLD_DEFAULT, calls[i]), &first) && first.dli_fbase != ours.dli_fbase)
      fail("%s would send data in the clear, as %s defines it first. Preload this library before it.", calls[i],
           first.dli_fname);
}

__attribute__((constructor)) void refuse_bypasses(void) {
  dl_iterate_phdr(inspect, NULL);
  refuse_other_wrappers();
}
