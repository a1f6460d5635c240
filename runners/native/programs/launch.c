/* Starts MPI and ends: all of its wall time is the cost of a step. */
#include <mpi.h>
#include <stddef.h>

#include "../record/record.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  while (record_next_round(NULL)) continue; /* The check lets it take turns, to see how many launches fit. */
  return MPI_Finalize();
}
