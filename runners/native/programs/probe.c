/* Reports what a rank can see and do under a runtime. The first line comes before MPI_Init,
 * so that it is there even when MPI cannot start. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *answer(int yes) { return yes ? "yes" : "no"; }

static int can_write(void) {
  int file = open("probe.out", O_WRONLY | O_CREAT, 0666);
  return file >= 0 && close(file) == 0;
}

/* Whether this rank can read its neighbour's memory, as MPI's single-copy transfers do. */
static int can_read_neighbour(void) {
  MPI_Comm node;
  int rank, size;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_size(node, &size);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0); /* as Open MPI does under Yama */

  static long token;
  token = 0x5ca1ab1e + rank;
  long mine[] = {getpid(), (long)&token, token}, theirs[3], seen = 0;
  MPI_Sendrecv(mine, 3, MPI_LONG, (rank + 1) % size, 0, theirs, 3, MPI_LONG, (rank + size - 1) % size, 0, node,
               MPI_STATUS_IGNORE);
  struct iovec here = {&seen, sizeof seen}, there = {(void *)theirs[1], sizeof seen};
  process_vm_readv(theirs[0], &here, 1, &there, 1, 0);
  MPI_Barrier(node);
  MPI_Comm_free(&node);
  return seen == theirs[2];
}

int main(int argc, char **argv) {
  int at_home = access("probe.in", R_OK) == 0; /* if not, write nothing: this is someone else's folder */
  printf("probe: launcher=%s input=%s output=%s\n", answer(getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("PMI_ID")),
         answer(at_home), answer(at_home && can_write()));
  fflush(stdout);

  int rank, world, all;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world);
  int mine = can_read_neighbour();
  MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (rank == 0) printf("probe: world=%d single_copy=%s\n", world, answer(all));
  fflush(stdout);
  return at_home ? MPI_Finalize() : PMPI_Finalize();
}
