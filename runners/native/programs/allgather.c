/* The mean time of an MPI_Allgather in which each rank gives one message. */
#include "message.h"

static char *mine, *received;

static void gather(int iteration) {
  (void)iteration;
  MPI_Allgather(mine, size, MPI_BYTE, received, size, MPI_BYTE, MPI_COMM_WORLD);
}

static void measure(void) {
  mine = messages(1);
  received = messages(ranks);
  fill(mine, rank, 0);
  int iterations = iterations_for(0.07, 20e-6 * steps(), 2 * (ranks - 1));
  warm_up(gather, iterations);

  memset(received, 0, (size_t)ranks * size);
  double seconds = timed(gather, iterations);
  for (int from = 0; from < ranks; from++) check(nth(received, from), from, 0);
  print_result(iterations, seconds, 0);
}

int main(int argc, char **argv) {
  start("allgather", &argc, &argv);
  return run_rounds(measure);
}
