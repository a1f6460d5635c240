/* Gives every communicator a Channel. MPI still makes the communicators, so their shape travels in the clear. */
#include "aesgcm.h"

static int channel_key = MPI_KEYVAL_INVALID;
static uint32_t unused_context;

static int forget(MPI_Comm comm, int key, void *channel, void *extra) {
  (void)comm, (void)key, (void)extra;
  free(channel);
  return MPI_SUCCESS;
}

static void attach(MPI_Comm comm) {
  int size;
  PMPI_Comm_size(comm, &size);
  Channel *channel = allocate(sizeof *channel + size * sizeof *channel->peers);
  channel->size = size;
  PMPI_Comm_rank(comm, &channel->rank);

  MPI_Group members, world;
  PMPI_Comm_group(comm, &members);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int rank = 0; rank < size; rank++) PMPI_Group_translate_ranks(members, 1, &rank, world, &channel->peers[rank]);
  PMPI_Group_free(&members);
  PMPI_Group_free(&world);

  PMPI_Allreduce(&unused_context, &channel->context, 1, MPI_UINT32_T, MPI_MAX, comm);
  if (channel->context < unused_context || channel->context == UINT32_MAX)
    fail("the ranks found no unused number for a new communicator");
  unused_context = channel->context + 1;
  PMPI_Comm_set_attr(comm, channel_key, channel);
}

void channels_start(void) {
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &channel_key, NULL);
  attach(MPI_COMM_WORLD);
  attach(MPI_COMM_SELF);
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

/* MPI's own call moves none of our frames. After the barrier, no member is waiting for one. */
#define CONSTRUCTOR(name, parameters, ...)                                 \
  int name parameters {                                                    \
    barrier(channel_of(comm));                                             \
    int status = P##name(comm, __VA_ARGS__);                               \
    if (status == MPI_SUCCESS && *made != MPI_COMM_NULL) attach(*made);    \
    return status;                                                         \
  }

CONSTRUCTOR(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *made), made)
CONSTRUCTOR(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made), info, made)
CONSTRUCTOR(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), group, made)
CONSTRUCTOR(MPI_Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made), colour, key, made)
CONSTRUCTOR(MPI_Comm_split_type, (MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made), kind, key, info,
            made)
CONSTRUCTOR(MPI_Cart_create,
            (MPI_Comm comm, int dimensions, const int sizes[], const int periodic[], int reorder, MPI_Comm *made),
            dimensions, sizes, periodic, reorder, made)
CONSTRUCTOR(MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm *made), kept, made)
