/* Half the round trip between the first and the last rank.
 * As in NetPIPE, one buffer goes to and fro, and the best of three trials counts. */
#include "message.h"

enum { TRIALS = 3 };

static char *ball;

static void pass(int from, int to) {
  if (rank == from) MPI_Send(ball, size, MPI_BYTE, to, 0, MPI_COMM_WORLD);
  if (rank == to) MPI_Recv(ball, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void round_trip(int iteration) {
  (void)iteration;
  pass(0, ranks - 1);
  pass(ranks - 1, 0);
}

static void measure(void) {
  ball = messages(1);
  if (rank == 0) fill(ball, 0, 0);
  int iterations = iterations_for(0.07 / TRIALS, 20e-6, 2);
  warm_up(round_trip, TRIALS * iterations);

  if (rank != 0) memset(ball, 0, size);
  double best = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    double one_way = timed(round_trip, iterations) / 2;
    if (trial == 0 || one_way < best) best = one_way;
  }

  /* Any damage has stayed in the ball. One more return shows that it arrives in that direction too. */
  if (rank == 0) {
    check(ball, 0, 0);
    memset(ball, 0, size);
  }
  pass(ranks - 1, 0);
  if (rank == 0) check(ball, 0, 0);
  print_result(TRIALS * iterations, best, best > 0 ? size / best : 0);
}

int main(int argc, char **argv) {
  start("pingpong", &argc, &argv);
  return run_rounds(measure);
}
