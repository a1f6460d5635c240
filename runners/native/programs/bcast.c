/* The mean time of an MPI_Bcast. The ranks take turns as its root: a fixed one would run ahead. */
#include "message.h"

static char *message;

static void broadcast(int iteration) { MPI_Bcast(message, size, MPI_BYTE, iteration % ranks, MPI_COMM_WORLD); }

static void measure(void) {
  message = messages(1);
  if (rank == 0) fill(message, 0, 0);
  int iterations = iterations_for(0.06, 12e-6 * steps(), steps());
  warm_up(broadcast, iterations);

  if (rank != 0) memset(message, 0, size);
  double seconds = timed(broadcast, iterations);
  check(message, 0, 0);
  print_result(iterations, seconds, 0);
}

int main(int argc, char **argv) {
  start("bcast", &argc, &argv);
  return run_rounds(measure);
}
