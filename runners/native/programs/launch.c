/* Starts MPI and ends: all of its wall time is the cost of a step. */
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  return MPI_Finalize();
}
