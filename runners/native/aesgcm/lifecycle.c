/* Starts the library with MPI, and stops it with MPI. */
#include "aesgcm.h"

#include <dlfcn.h>
#include <unistd.h>

static bool started;

static int stop(MPI_Comm comm, int key, void *value, void *extra) {
  (void)comm, (void)key, (void)value, (void)extra;
  refuse_bypasses(); /* again, for what was loaded since */
  const Channel *world = channel_of(MPI_COMM_WORLD);
  barrier(world);
  wire_stop();
  if (world->rank == 0) report_throughput();
  channels_stop();
  /* Our last messages follow the recorder's pause before MPI_Finalize, so an MPI that needs one needs it again. */
  const char *pause_ms = getenv("HPCC_STUDY_FINALIZE_PAUSE_MS");
  if (pause_ms && atoi(pause_ms) > 0) {
    PMPI_Barrier(MPI_COMM_WORLD);
    usleep(atoi(pause_ms) * 1000);
  }
  return MPI_SUCCESS;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. Stopping there, and
 * not in a wrapper, lets other profiling libraries communicate in theirs, in any order of preloading. */
static int start(int status) {
  if (status != MPI_SUCCESS || started) return status;
  started = true;
  settings_read();
  layout_start();
  wire_start();
  channels_start();
  int key;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  return status;
}

int MPI_Init(int *argc, char ***argv) {
  int (*next)(int *, char ***) = dlsym(RTLD_NEXT, "MPI_Init");
  return start((next ? next : PMPI_Init)(argc, argv));
}

/* The library takes no locks, so it does not offer MPI_THREAD_MULTIPLE. */
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  int (*next)(int *, char ***, int, int *) = dlsym(RTLD_NEXT, "MPI_Init_thread");
  int level = required < MPI_THREAD_SERIALIZED ? required : MPI_THREAD_SERIALIZED;
  return start((next ? next : PMPI_Init_thread)(argc, argv, level, provided));
}

__attribute__((destructor)) static void refuse_to_have_been_left_out(void) {
  int used;
  PMPI_Initialized(&used);
  if (used && !started) fail("MPI was started without this library's MPI_Init, so nothing was encrypted");
}
