/* Reductions. Operands are always combined in rank order, so an operation need not commute, and every
 * rank of an MPI_Allreduce gets the same bits. */
#include "aesgcm.h"

typedef struct {
  void *mine, *theirs; /* the result so far, and room for another rank's */
  char *memory;
  int count;
  MPI_Datatype type;
  MPI_Op op;
  const Channel *channel;
} Reduction;

static Reduction begin(const void *operand, int count, MPI_Datatype type, MPI_Op op, const Channel *channel) {
  MPI_Aint lower, extent, true_lower, true_extent;
  PMPI_Type_get_extent(type, &lower, &extent);
  PMPI_Type_get_true_extent(type, &true_lower, &true_extent);
  /* An operation written in C may touch a whole struct, padding included. */
  MPI_Aint stride = labs(extent), span = (true_extent + count * stride + 63) / 64 * 64;
  MPI_Aint origin = (extent < 0 ? (count - 1) * stride : 0) - true_lower;
  char *memory = allocate(2 * (size_t)span);
  Reduction reduction = {memory + origin, memory + span + origin, memory, count, type, op, channel};
  copy_typed(operand, count, type, reduction.mine, count, type);
  return reduction;
}

static void end(Reduction *reduction, void *result, bool wanted) {
  if (wanted) copy_typed(reduction->mine, reduction->count, reduction->type, result, reduction->count, reduction->type);
  free(reduction->memory);
}

static void hand_to(Reduction *reduction, int to) {
  exchange(reduction->mine, to, NULL, MPI_PROC_NULL, reduction->count, reduction->type, reduction->channel);
}

static void take_from(Reduction *reduction, int from) {
  exchange(NULL, MPI_PROC_NULL, reduction->mine, from, reduction->count, reduction->type, reduction->channel);
}

static void combine_with(Reduction *reduction, int other, bool mutual) {
  void *mine = reduction->mine, *theirs = reduction->theirs;
  exchange(mine, mutual ? other : MPI_PROC_NULL, theirs, other, reduction->count, reduction->type, reduction->channel);
  if (other > reduction->channel->rank) {
    reduction->mine = theirs;
    reduction->theirs = mine;
  }
  if (PMPI_Reduce_local(reduction->theirs, reduction->mine, reduction->count, reduction->type, reduction->op))
    fail("a reduction's operation does not apply to its datatype");
}

/* A binomial tree towards rank 0, which passes the result on to the root. */
int MPI_Reduce(const void *operand, void *result, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  const Channel *channel = channel_of(comm);
  check_root(root, channel);
  if (!bytes_of(count, type)) return MPI_SUCCESS;
  Reduction reduction = begin(operand == MPI_IN_PLACE ? result : operand, count, type, op, channel);
  int rank = channel->rank, distance = 1;
  for (; distance < channel->size && !(rank & distance); distance *= 2)
    if (rank + distance < channel->size) combine_with(&reduction, rank + distance, false);
  if (rank || root) hand_to(&reduction, rank ? rank - distance : root);
  if (rank && rank == root) take_from(&reduction, 0);
  end(&reduction, result, rank == root);
  return MPI_SUCCESS;
}

/* Recursive doubling among a power of two of the ranks. The first ranks pair up to leave that many. */
int MPI_Allreduce(const void *operand, void *result, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  const Channel *channel = channel_of(comm);
  if (!bytes_of(count, type)) return MPI_SUCCESS;
  Reduction reduction = begin(operand == MPI_IN_PLACE ? result : operand, count, type, op, channel);
  int rank = channel->rank, players = 1;
  while (players <= channel->size / 2) players *= 2;
  int pairs = channel->size - players;
  bool paired = rank < 2 * pairs;

  if (paired && rank % 2) {
    hand_to(&reduction, rank - 1);
    take_from(&reduction, rank - 1);
  } else {
    if (paired) combine_with(&reduction, rank + 1, false);
    for (int place = paired ? rank / 2 : rank - pairs, bit = 1; bit < players; bit *= 2) {
      int other = place ^ bit;
      combine_with(&reduction, other < pairs ? 2 * other : other + pairs, true);
    }
    if (paired) hand_to(&reduction, rank + 1);
  }
  end(&reduction, result, true);
  return MPI_SUCCESS;
}
