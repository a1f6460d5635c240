/* The collectives that move data, as textbook algorithms over our own messages. */
#include "aesgcm.h"

#include <limits.h>

enum { SMALL_BLOCK = 4 << 10 }; /* up to here, an allgather's time goes on its number of steps */

void check_root(int root, const Channel *channel) {
  if (root < 0 || root >= channel->size) fail("a root of %d, in a communicator of %d", root, channel->size);
}

void exchange(const void *out, int to, void *in, int from, int count, MPI_Datatype type, const Channel *channel) {
  Request send, receive;
  send_start(&send, out, count, type, to, COLLECTIVE, channel, STANDARD);
  receive_start(&receive, in, count, type, from, COLLECTIVE, channel);
  request_wait(&send);
  request_wait(&receive);
}

static int neighbour(const Channel *channel, int distance) {
  return (channel->rank + channel->size + distance) % channel->size;
}

void barrier(const Channel *channel) {
  for (int distance = 1; distance < channel->size; distance *= 2)
    exchange(NULL, neighbour(channel, distance), NULL, neighbour(channel, -distance), 0, MPI_BYTE, channel);
}

int MPI_Barrier(MPI_Comm comm) {
  barrier(channel_of(comm));
  return MPI_SUCCESS;
}

/* A binomial tree. */
int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const Channel *channel = channel_of(comm);
  check_root(root, channel);
  int place = neighbour(channel, -root), distance = 1;
  while (distance < channel->size && !(place & distance)) distance *= 2;
  if (place) exchange(NULL, MPI_PROC_NULL, buffer, neighbour(channel, -distance), count, type, channel);
  while (distance /= 2)
    if (place + distance < channel->size)
      exchange(buffer, neighbour(channel, distance), NULL, MPI_PROC_NULL, count, type, channel);
  return MPI_SUCCESS;
}

static void wait_and_free(Request *requests, int count) {
  for (int i = 0; i < count; i++) request_wait(&requests[i]);
  free(requests);
}

int MPI_Gather(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count, MPI_Datatype in_type,
               int root, MPI_Comm comm) {
  const Channel *channel = channel_of(comm);
  check_root(root, channel);
  if (channel->rank != root) {
    exchange(out, root, NULL, MPI_PROC_NULL, out_count, out_type, channel);
    return MPI_SUCCESS;
  }
  Request *requests = allocate(channel->size * sizeof *requests);
  for (int from = 0; from < channel->size; from++)
    receive_start(&requests[from], element(in, (MPI_Aint)from * in_count, in_type), in_count, in_type,
                  from == root ? MPI_PROC_NULL : from, COLLECTIVE, channel);
  if (out != MPI_IN_PLACE)
    copy_typed(out, out_count, out_type, element(in, (MPI_Aint)root * in_count, in_type), in_count, in_type);
  wait_and_free(requests, channel->size);
  return MPI_SUCCESS;
}

static void allgather_by_ring(void *all, int count, MPI_Datatype type, const Channel *channel) {
  for (int step = 0; step < channel->size - 1; step++)
    exchange(element(all, (MPI_Aint)neighbour(channel, -step) * count, type), neighbour(channel, 1),
             element(all, (MPI_Aint)neighbour(channel, -step - 1) * count, type), neighbour(channel, -1), count, type,
             channel);
}

/* Bruck's: what a rank holds doubles with each step, in the order of its neighbours. */
static void allgather_by_doubling(void *all, int count, MPI_Datatype type, const Channel *channel) {
  int block = (int)bytes_of(count, type), size = channel->size;
  char *blocks = allocate((size_t)size * block);
  copy_typed(element(all, (MPI_Aint)channel->rank * count, type), count, type, blocks, block, MPI_PACKED);
  for (int held = 1; held < size; held *= 2)
    exchange(blocks, neighbour(channel, -held), blocks + held * block, neighbour(channel, held),
             (held < size - held ? held : size - held) * block, MPI_BYTE, channel);
  for (int i = 1; i < size; i++)
    copy_typed(blocks + i * block, block, MPI_PACKED, element(all, (MPI_Aint)neighbour(channel, i) * count, type),
               count, type);
  free(blocks);
}

int MPI_Allgather(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count,
                  MPI_Datatype in_type, MPI_Comm comm) {
  const Channel *channel = channel_of(comm);
  if (out != MPI_IN_PLACE)
    copy_typed(out, out_count, out_type, element(in, (MPI_Aint)channel->rank * in_count, in_type), in_count, in_type);
  if (bytes_of(in_count, in_type) <= SMALL_BLOCK && channel->size > 3 && channel->size <= INT_MAX / SMALL_BLOCK)
    allgather_by_doubling(in, in_count, in_type, channel);
  else
    allgather_by_ring(in, in_count, in_type, channel);
  return MPI_SUCCESS;
}

/* One block for each rank: of `count` elements each, unless `counts` and `offsets` are given. */
typedef struct {
  const void *buffer;
  MPI_Datatype type;
  int count;
  const int *counts, *offsets;
} Blocks;

static int count_for(const Blocks *blocks, int rank) { return blocks->counts ? blocks->counts[rank] : blocks->count; }

static void *block_for(const Blocks *blocks, int rank) {
  return element(blocks->buffer, blocks->counts ? blocks->offsets[rank] : (MPI_Aint)rank * blocks->count, blocks->type);
}

/* All at once, each rank starting with its neighbour. */
static int all_to_all(Blocks out, Blocks in, const Channel *channel) {
  bool in_place = out.buffer == MPI_IN_PLACE;
  if (in_place) out = in;
  int me = channel->rank, started = 0;
  Request *requests = allocate(2 * (size_t)channel->size * sizeof *requests);
  for (int distance = 1; distance < channel->size; distance++) {
    int to = neighbour(channel, distance);
    send_start(&requests[started++], block_for(&out, to), count_for(&out, to), out.type, to, COLLECTIVE, channel,
               in_place ? SNAPSHOT : STANDARD);
  }
  for (int distance = 1; distance < channel->size; distance++) {
    int from = neighbour(channel, -distance);
    receive_start(&requests[started++], block_for(&in, from), count_for(&in, from), in.type, from, COLLECTIVE, channel);
  }
  if (!in_place)
    copy_typed(block_for(&out, me), count_for(&out, me), out.type, block_for(&in, me), count_for(&in, me), in.type);
  wait_and_free(requests, started);
  return MPI_SUCCESS;
}

int MPI_Alltoall(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count, MPI_Datatype in_type,
                 MPI_Comm comm) {
  return all_to_all((Blocks){out, out_type, out_count, NULL, NULL}, (Blocks){in, in_type, in_count, NULL, NULL},
                    channel_of(comm));
}

int MPI_Alltoallv(const void *out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void *in,
                  const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm) {
  return all_to_all((Blocks){out, out_type, 0, out_counts, out_offsets},
                    (Blocks){in, in_type, 0, in_counts, in_offsets}, channel_of(comm));
}
