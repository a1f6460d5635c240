/* The summed rate of all pairs: each rank of the first half streams to its partner in the second. */
#include "message.h"

enum { MAX_WINDOW = 64, WINDOW_BYTES = 8 << 20 };

static char *buffers;
static int window, partner, sending;

static void stream(int iteration) {
  (void)iteration;
  MPI_Request requests[MAX_WINDOW];
  MPI_Status statuses[MAX_WINDOW];
  for (int i = 0; i < window; i++)
    if (sending)
      MPI_Isend(nth(buffers, i), size, MPI_BYTE, partner, 0, MPI_COMM_WORLD, &requests[i]);
    else
      MPI_Irecv(nth(buffers, i), size, MPI_BYTE, partner, 0, MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(window, requests, statuses);
  char receipt = 0;
  if (sending)
    MPI_Recv(&receipt, 1, MPI_BYTE, partner, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  else
    MPI_Send(&receipt, 1, MPI_BYTE, partner, 1, MPI_COMM_WORLD);
}

static void measure(void) {
  int pairs = ranks / 2;
  sending = rank < pairs;
  partner = (rank + pairs) % ranks;
  window = WINDOW_BYTES / size;
  window = window > MAX_WINDOW ? MAX_WINDOW : window < 2 ? 2 : window;
  buffers = messages(window);
  for (int i = 0; sending && i < window; i++) fill(nth(buffers, i), rank, i);
  int iterations = iterations_for(0.05, 20e-6 + window * 4e-6, window);
  warm_up(stream, iterations);

  if (!sending) memset(buffers, 0, (size_t)window * size);
  double seconds = timed(stream, iterations);
  for (int i = 0; !sending && i < window; i++) check(nth(buffers, i), partner, i);
  print_result(iterations, 0, seconds > 0 ? (double)pairs * window * size / seconds : 0);
}

int main(int argc, char **argv) {
  start("multipair", &argc, &argv);
  require(ranks % 2 == 0, "an even number of ranks");
  return run_rounds(measure);
}
