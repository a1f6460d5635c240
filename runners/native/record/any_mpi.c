/* Finds the MPI library of the program that the recorder is preloaded into. */
#define _GNU_SOURCE
#include "any_mpi.h"

#include <link.h>

static void *library;

enum { MOST_OBJECTS = 4096 };

struct objects {
  const char *paths[MOST_OBJECTS];
  int count;
};

static int list_object(struct dl_phdr_info *object, size_t size, void *data) {
  (void)size;
  struct objects *all = data;
  if (*object->dlpi_name && all->count < MOST_OBJECTS) all->paths[all->count++] = object->dlpi_name;
  return 0;
}

/* Python loads mpi4py, and with it MPI, outside the program's global scope. */
static void *find_private_library(void) {
  static struct objects all;
  all.count = 0;
  dl_iterate_phdr(list_object, &all);
  for (int i = 0; i < all.count; i++) {
    void *object = dlopen(all.paths[i], RTLD_LAZY | RTLD_NOLOAD);
    if (object && dlsym(object, "PMPI_Init")) return object;
    if (object) dlclose(object);
  }
  return NULL;
}

static void *look_up(const char *name) {
  if (!library && !dlsym(RTLD_DEFAULT, "PMPI_Init")) library = find_private_library();
  void *global = dlsym(RTLD_DEFAULT, name);
  return global || !library ? global : dlsym(library, name);
}

void *mpi_symbol(const char *name) {
  void *symbol = look_up(name);
  if (symbol) return symbol;
  fprintf(stderr, "hpcc-study: this program's MPI has no %s. If it is a serial stub, set mpi = false.\n", name);
  exit(1);
}

mpi_handle mpi_constant(const char *in_open_mpi, int in_mpich) {
  void *object = look_up(in_open_mpi);
  return object ? (mpi_handle)object : in_mpich;
}

/* In MVAPICH 4.1 this frees settings that a later collective reads, and OSU calls it before the recorder's last
 * barrier. So in MPICH's family the tool interface stays open until the program ends. */
int MPI_T_finalize(void) {
  return look_up("ompi_mpi_comm_world") ? ((int (*)(void))mpi_symbol("PMPI_T_finalize"))() : MPI_SUCCESS;
}
