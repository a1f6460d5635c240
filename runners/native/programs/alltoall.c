/* The mean time of an MPI_Alltoall in which each rank gives one message to each. */
#include "message.h"

static char *mine, *received;

static void exchange(int iteration) {
  (void)iteration;
  MPI_Alltoall(mine, size, MPI_BYTE, received, size, MPI_BYTE, MPI_COMM_WORLD);
}

static void measure(void) {
  mine = messages(ranks);
  received = messages(ranks);
  for (int to = 0; to < ranks; to++) fill(nth(mine, to), rank, to);
  int iterations = iterations_for(0.07, 20e-6 * steps(), 2 * (ranks - 1));
  warm_up(exchange, iterations);

  memset(received, 0, (size_t)ranks * size);
  double seconds = timed(exchange, iterations);
  for (int from = 0; from < ranks; from++) check(nth(received, from), from, rank);
  print_result(iterations, seconds, 0);
}

int main(int argc, char **argv) {
  start("alltoall", &argc, &argv);
  return run_rounds(measure);
}
