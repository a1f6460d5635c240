/* Every covered collective, on a communicator from every covered constructor. */
#include "transcript.h"

static MPI_Comm comm;
static int me, size;
static MPI_Datatype gappy; /* 2 ints in the room of 3 */

static void *in_place(size_t bytes) {
  memcpy(in, out, bytes);
  return MPI_IN_PLACE;
}

static void moves(int n) {
  size_t all = (size_t)size * n * 12;
  for (int root = 0; root < size; root += 2) {
    if (me == root) memcpy(in, out, n * 12);
    MPI_Bcast(in, me % 2 ? n : 2 * n, me % 2 ? gappy : MPI_INT, root, comm);
    NOTE("MPI_Bcast %x", digest(n * 12));
    MPI_Gather(out, 2 * n, MPI_INT, in, n, gappy, root, comm);
    NOTE("MPI_Gather %x", digest(all));
    MPI_Gather(me == root ? in_place(all) : out, n, MPI_INT, in, n, MPI_INT, root, comm);
    NOTE("MPI_Gather %x", digest(all));
  }
  __typeof__(MPI_Alltoall) *calls[] = {MPI_Allgather, MPI_Alltoall};
  for (int i = 0; i < 2; i++) {
    calls[i](out, 2 * n, MPI_INT, in, n, gappy, comm);
    NOTE("%d %x", i, digest(all));
    calls[i](in_place(all), 0, MPI_DATATYPE_NULL, in, n, MPI_INT, comm);
    NOTE("%d %x", i, digest(all));
  }
  int counts[16] = {0}, forwards[16] = {0}, backwards[16] = {0};
  for (int i = 0; i < size; i++) counts[i] = (me + i) % 3 * n / 2, forwards[i] = i * n, backwards[i] = (size - 1 - i) * n;
  MPI_Alltoallv(out, counts, forwards, gappy, in, counts, backwards, gappy, comm);
  NOTE("MPI_Alltoallv %x", digest(all));
  MPI_Alltoallv(in_place(all), NULL, NULL, MPI_DATATYPE_NULL, in, counts, backwards, MPI_INT, comm);
  NOTE("MPI_Alltoallv %x", digest(all));
}

/* Composes maps x -> ax + b, which do not commute. */
static void compose(void *first, void *second, int *count, MPI_Datatype *type) {
  (void)type;
  for (unsigned *f = first, *g = second, i = 0; i < (unsigned)*count; i++, f += 3, g += 3)
    g[2] += g[0] * f[2], g[0] *= f[0];
}

static void reductions(int n) {
  MPI_Op ops[] = {MPI_SUM, MPI_BXOR, MPI_MAXLOC, MPI_OP_NULL};
  MPI_Datatype types[] = {MPI_UNSIGNED, MPI_UINT64_T, MPI_2INT, gappy};
  MPI_Op_create(compose, 0, &ops[3]);
  for (int i = 0; i < COUNT(ops); i++) {
    MPI_Allreduce(out, in, n, types[i], ops[i], comm);
    NOTE("MPI_Allreduce %x", digest(n * 12));
    MPI_Allreduce(in_place(n * 12), in, n, types[i], ops[i], comm);
    NOTE("MPI_Allreduce %x", digest(n * 12));
    for (int root = 0; root < size; root++) {
      MPI_Reduce(me == root && i == 0 ? in_place(n * 12) : out, me == root ? in : NULL, n, types[i], ops[i], root, comm);
      NOTE("MPI_Reduce %x", digest(n * 12));
    }
  }
  MPI_Op_free(&ops[3]);
}

int main(void) {
  begin();
  MPI_Type_vector(2, 1, 2, MPI_INT, &gappy);
  MPI_Type_commit(&gappy);
  MPI_Group world, rest;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_excl(world, 1, (int[]){1}, &rest);
  MPI_Comm comms[9] = {WORLD, MPI_COMM_SELF};
  MPI_Comm_split(WORLD, rank % 2, -rank, &comms[2]);
  MPI_Comm_dup(comms[2], &comms[3]);
  MPI_Comm_create(WORLD, rest, &comms[4]);
  MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comms[5]);
  MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[6]);
  MPI_Cart_create(WORLD, 2, (int[]){2, ranks / 2}, (int[]){0, 1}, 0, &comms[7]);
  comms[8] = MPI_COMM_NULL;
  if (comms[7] != MPI_COMM_NULL) MPI_Cart_sub(comms[7], (int[]){0, 1}, &comms[8]);

  for (int i = 0; i < COUNT(comms); i++) {
    if ((comm = comms[i]) == MPI_COMM_NULL) continue;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &size);
    int counts[] = {3, 0, 1, 40000};
    for (int j = 0; j < (i < 3 ? COUNT(counts) : 1); j++) moves(counts[j]), reductions(counts[j]);
    MPI_Barrier(comm);
    if (i > 1) MPI_Comm_free(&comms[i]);
  }
  return end();
}
