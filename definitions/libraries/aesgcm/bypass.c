/* Refuses programs whose messages would go round this library, before they start. */
#include "aesgcm.h"

#include <dlfcn.h>
#include <link.h>

static _Noreturn void refuse_language(const char *language, const char *evidence) {
  fail("%s would send data in the clear, as its calls bypass MPI's C functions (the program loads %s)", language,
       evidence);
}

static int inspect(struct dl_phdr_info *library, size_t size, void *extra) {
  (void)size, (void)extra;
  static const char *const bindings[][2] = {
      {"libmpi_mpifh", "Fortran"}, {"libmpi_usempi", "Fortran"}, {"liboshmem", "OpenSHMEM"}};
  const char *name = basename(library->dlpi_name);
  for (size_t i = 0; i < sizeof bindings / sizeof *bindings; i++)
    if (!strncmp(name, bindings[i][0], strlen(bindings[i][0]))) refuse_language(bindings[i][1], name);
  return 0;
}

/* Another profiling library that comes first would hand these straight to MPI. */
static void refuse_other_wrappers(void) {
  static const char *const calls[] = {"MPI_Send",   "MPI_Isend",     "MPI_Sendrecv",  "MPI_Bcast",   "MPI_Gather",
                                      "MPI_Reduce", "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall"};
  Dl_info ours, first;
  if (!dladdr(&settings, &ours)) return;
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
    if (dladdr(dlsym(RTLD_DEFAULT, calls[i]), &first) && first.dli_fbase != ours.dli_fbase)
      fail("%s would send data in the clear, as %s defines it first. Preload this library before it.", calls[i],
           first.dli_fname);
}

__attribute__((constructor)) void refuse_bypasses(void) {
  dl_iterate_phdr(inspect, NULL);
  if (dlsym(RTLD_DEFAULT, "pmpi_init_")) refuse_language("Fortran", "pmpi_init_");
  refuse_other_wrappers();
}
