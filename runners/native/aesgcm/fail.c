/* Ends the whole run, with the reason. No error is returned to the program, which might ignore it. */
#include "aesgcm.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void fail(const char *format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  fprintf(stderr, "aesgcm: %s\n", reason);
  fflush(NULL);

  int started, finished;
  PMPI_Initialized(&started);
  PMPI_Finalized(&finished);
  if (started && !finished) PMPI_Abort(MPI_COMM_WORLD, 1);
  _exit(1);
}

void *allocate(size_t bytes) {
  void *memory = malloc(bytes ? bytes : 1);
  if (!memory) fail("out of memory: cannot allocate %zu bytes", bytes);
  return memory;
}
