/* Gives every communicator a Channel. MPI still makes the communicators, so their shape travels in the clear. */
#include "aesgcm.h"

static int channel_key = MPI_KEYVAL_INVALID;
static uint32_t unused_context;

static int forget(MPI_Comm comm, int key, void *channel, void *extra) {
  (void)comm, (void)key, (void)extra;
  free(channel);
  return MPI_SUCCESS;
}

static void attach(MPI_Comm comm, uint32_t context) {
  int size;
  PMPI_Comm_size(comm, &size);
  Channel *channel = allocate(sizeof *channel + size * sizeof *channel->peers);
  channel->context = context;
  channel->size = size;
  PMPI_Comm_rank(comm, &channel->rank);

  MPI_Group members, world;
  PMPI_Comm_group(comm, &members);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int rank = 0; rank < size; rank++) PMPI_Group_translate_ranks(members, 1, &rank, world, &channel->peers[rank]);
  PMPI_Group_free(&members);
  PMPI_Group_free(&world);
  PMPI_Comm_set_attr(comm, channel_key, channel);
}

void channels_start(void) {
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &channel_key, NULL);
  attach(MPI_COMM_WORLD, unused_context++);
  attach(MPI_COMM_SELF, unused_context++);
}

void channels_stop(void) { PMPI_Comm_free_keyval(&channel_key); }

const Channel *channel_of(MPI_Comm comm) {
  if (channel_key == MPI_KEYVAL_INVALID) fail("MPI is used outside this library's MPI_Init and MPI_Finalize");
  Channel *channel;
  int found = 0;
  PMPI_Comm_get_attr(comm, channel_key, &channel, &found);
  if (!found) fail("a communicator was made without this library, so its messages cannot be encrypted");
  return channel;
}

/* Agreed in our own messages, so nobody can make one communicator's messages arrive in another. This is also a
 * barrier: MPI's own call moves none of our frames, and after this no member is waiting for one. */
static uint32_t new_context(MPI_Comm parent) {
  uint32_t context;
  MPI_Allreduce(&unused_context, &context, 1, MPI_UINT32_T, MPI_MAX, parent);
  if (context == UINT32_MAX) fail("the ranks found no unused number for a new communicator");
  unused_context = context + 1;
  return context;
}

typedef struct {
  int colour, key, rank;
} Wish;

static int by_key(const void *one, const void *other) {
  const Wish *a = one, *b = other;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* MPI exchanges the colours and keys of a split unprotected, so we exchange them again and compare. */
static void check_split(MPI_Comm comm, int colour, int key, MPI_Comm made) {
  const Channel *parent = channel_of(comm), *child = made == MPI_COMM_NULL ? NULL : channel_of(made);
  Wish mine = {colour, key, parent->rank}, *wishes = allocate(parent->size * sizeof *wishes);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, wishes, sizeof mine, MPI_BYTE, comm);
  int members = 0;
  for (int i = 0; colour != MPI_UNDEFINED && i < parent->size; i++)
    if (wishes[i].colour == colour) wishes[members++] = wishes[i];
  qsort(wishes, members, sizeof *wishes, by_key);
  bool same = members == (child ? child->size : 0);
  for (int i = 0; same && i < members; i++) same = child->peers[i] == parent->peers[wishes[i].rank];
  if (!same) fail("a new communicator's ranks are not those that the program asked for: someone altered MPI's traffic");
  free(wishes);
}

/* The ranks of one part of a grid have the same coordinates in the dimensions that are dropped. */
static void check_part(MPI_Comm comm, const int kept[], MPI_Comm made) {
  int dimensions, colour = 0;
  PMPI_Cartdim_get(comm, &dimensions);
  int *sizes = allocate(3 * dimensions * sizeof *sizes), *periodic = sizes + dimensions, *place = periodic + dimensions;
  PMPI_Cart_get(comm, dimensions, sizes, periodic, place);
  for (int i = 0; i < dimensions; i++)
    if (!kept[i]) colour = colour * sizes[i] + place[i];
  free(sizes);
  check_split(comm, colour, 0, made);
}

#define CHECKED_CONSTRUCTOR(name, parameters, check, ...)   \
  int name parameters {                                     \
    uint32_t context = new_context(comm);                   \
    int status = P##name(comm, __VA_ARGS__);                \
    if (status != MPI_SUCCESS) return status;               \
    if (*made != MPI_COMM_NULL) attach(*made, context);     \
    check;                                                  \
    return status;                                          \
  }
#define CONSTRUCTOR(name, parameters, ...) CHECKED_CONSTRUCTOR(name, parameters, , __VA_ARGS__)

CONSTRUCTOR(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *made), made)
CONSTRUCTOR(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made), info, made)
CONSTRUCTOR(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), group, made)
CHECKED_CONSTRUCTOR(MPI_Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made),
                    check_split(comm, colour, key, *made), colour, key, made)
CONSTRUCTOR(MPI_Comm_split_type, (MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made), kind, key, info,
            made)
CONSTRUCTOR(MPI_Cart_create,
            (MPI_Comm comm, int dimensions, const int sizes[], const int periodic[], int reorder, MPI_Comm *made),
            dimensions, sizes, periodic, reorder, made)
CHECKED_CONSTRUCTOR(MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm *made), check_part(comm, kept, *made),
                    kept, made)
