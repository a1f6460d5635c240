/* Carries sealed frames over MPI. Receives are always posted, so a frame never waits for the program. */
#include "aesgcm.h"

enum {
  MIN_DEPTH = 8,
  DEPTH_PER_THREAD = 4,
  MAX_DEPTH = DEPTH_PER_THREAD * MAX_THREADS,
  SPARES = 64, /* buffers kept for reuse */
};

/* The number of posted receives, and of frames in flight to one peer above which only a message's first is sent. */
static int depth;

typedef struct {
  unsigned char *frame;
  int peer, bytes;
  Request *owner;
} Slot;

static MPI_Comm wire;
static Peer *peers;
static int frame_bytes;

/* The first `depth` slots are a ring of receives, and the rest are sends. All share one array of
 * requests, so that a call of progress() polls the network once, as a call of MPI_Test does. */
static Slot *slots;
static MPI_Request *requests;
static MPI_Status *statuses;
static int *finished;
static int used, capacity, oldest;

/* From the oldest on, `opening` receives hold a frame that is not yet delivered. */
static Task incoming[MAX_DEPTH];
static int opening;

/* Frames that wait for wire_flush. None is left when a call returns to the program. */
typedef struct {
  Task task;
  Header header;
  int slot;
} Outgoing;

static Outgoing outgoing[MAX_DEPTH];
static int held;

static unsigned char *spares[SPARES];
static int spare_count;

static void *resized(void *array, size_t item_bytes) {
  if (!(array = realloc(array, capacity * item_bytes))) fail("out of memory: %d frames are in flight", used);
  return array;
}

static int new_slot(void) {
  if (used == capacity) {
    capacity = 2 * capacity + depth;
    slots = resized(slots, sizeof *slots);
    requests = resized(requests, sizeof *requests);
    statuses = resized(statuses, sizeof *statuses);
    finished = resized(finished, sizeof *finished);
  }
  slots[used] = (Slot){.frame = spare_count ? spares[--spare_count] : allocate(frame_bytes)};
  return used++;
}

static void listen_on(int slot) {
  PMPI_Irecv(slots[slot].frame, frame_bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, wire, &requests[slot]);
}

/* With UCX, MVAPICH 4.1 never completes a receive from any source whose message came first. That would be a hang. */
static void check_wildcards(void) {
#ifdef MPICH_VERSION
  enum { TAG = 1, PATIENCE_S = 5 };
  int rank, size, done = 0;
  char out = 0, in;
  MPI_Request send, receive;
  PMPI_Comm_rank(wire, &rank);
  PMPI_Comm_size(wire, &size);
  PMPI_Isend(&out, 1, MPI_BYTE, (rank + 1) % size, TAG, wire, &send);
  PMPI_Probe((rank + size - 1) % size, TAG, wire, MPI_STATUS_IGNORE);
  PMPI_Irecv(&in, 1, MPI_BYTE, MPI_ANY_SOURCE, TAG, wire, &receive);
  for (double began = PMPI_Wtime(); PMPI_Test(&receive, &done, MPI_STATUS_IGNORE), !done;)
    if (PMPI_Wtime() - began > PATIENCE_S)
      fail("this MPI loses messages to MPI_ANY_SOURCE. Try MPIR_CVAR_CH4_NETMOD=ofi, or another version.");
  PMPI_Wait(&send, MPI_STATUS_IGNORE);
#endif
}

void wire_start(void) {
  PMPI_Comm_dup(MPI_COMM_WORLD, &wire);
  PMPI_Comm_set_errhandler(wire, MPI_ERRORS_ARE_FATAL);
  check_wildcards();
  peers = keys_agree(wire);
  frame_bytes = (int)sizeof(Header) + settings.chunk_bytes + TAG_BYTES;
  depth = DEPTH_PER_THREAD * threads > MIN_DEPTH ? DEPTH_PER_THREAD * threads : MIN_DEPTH;
  helpers_start();
  while (used < depth) listen_on(new_slot());
}

void wire_stop(void) {
  while (used > depth || opening) progress();
  helpers_stop();
  for (int slot = 0; slot < depth; slot++) {
    if (requests[slot] != MPI_REQUEST_NULL) PMPI_Cancel(&requests[slot]);
    PMPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
  }
  int size;
  PMPI_Comm_size(wire, &size);
  for (int peer = 0; peer < size; peer++) {
    stream_stop(&peers[peer].out);
    stream_stop(&peers[peer].in);
  }
  PMPI_Comm_free(&wire);
}

bool wire_has_room(int peer) { return peers[peer].frames_in_flight < depth; }

/* In the order of their nonces. While this thread sends one frame, the helpers seal the next ones. */
void wire_flush(void) {
  if (!held) return;
  for (int i = 1; i < held; i++) helpers_give(&outgoing[i].task);
  task_do(&outgoing[0].task, 0);
  for (int i = 0; i < held; i++) {
    while (outgoing[i].task.result == PENDING) helpers_join_in();
    if (outgoing[i].task.result == FAILED) fail("the cipher library's AES-%d-GCM failed", settings.bits);
    int index = outgoing[i].slot;
    PMPI_Isend(slots[index].frame, slots[index].bytes, MPI_BYTE, slots[index].peer, 0, wire, &requests[index]);
  }
  held = 0;
}

void wire_send(int peer, const Header *header, const void *body, size_t bytes, Request *owner) {
  Outgoing *next = &outgoing[held++];
  next->slot = new_slot();
  next->header = *header;
  Slot *slot = &slots[next->slot];
  next->task = task_to_seal(&peers[peer].out, slot->frame, &next->header, sizeof *header, body, bytes);
  slot->peer = peer;
  slot->owner = owner;
  slot->bytes = (int)next->task.bytes;
  peers[peer].frames_in_flight++;
  if (held == depth || !helpers_want(&next->task)) wire_flush();
}

static void retire_sends(void) {
  for (int index = used - 1; index >= depth; index--) {
    if (requests[index] != MPI_REQUEST_NULL) continue;
    Slot slot = slots[index];
    slots[index] = slots[--used];
    requests[index] = requests[used];
    peers[slot.peer].frames_in_flight--;
    if (spare_count < SPARES)
      spares[spare_count++] = slot.frame;
    else
      free(slot.frame);
    if (slot.owner) send_frame_left(slot.owner);
  }
}

/* Nothing in a frame is looked at before its tag is verified. */
static void deliver(Slot slot, bool authentic) {
  Header header;
  if (slot.bytes < (int)sizeof header + TAG_BYTES || !authentic)
    fail("a chunk from rank %d failed authentication: it was forged, altered, repeated or reordered", slot.peer);
  memcpy(&header, slot.frame, sizeof header);
  if (header.kind == MATCHED)
    send_matched(slot.peer, header.message);
  else
    receive_frame(slot.peer, &header, slot.frame + sizeof header, slot.bytes - sizeof header - TAG_BYTES);
}

/* MPI fills the receives in the order of their posting, so this order is each sender's. */
static bool open_next(void) {
  int index = (oldest + opening) % depth;
  if (opening == depth || requests[index] != MPI_REQUEST_NULL) return false;
  opening++;
  incoming[index] = task_to_open(&peers[slots[index].peer].in, slots[index].frame, slots[index].bytes);
  if (helpers_want(&incoming[index]))
    helpers_give(&incoming[index]);
  else
    task_do(&incoming[index], 0);
  return true;
}

static void deliver_opened(void) {
  for (; opening && incoming[oldest].result != PENDING; opening--, oldest = (oldest + 1) % depth) {
    deliver(slots[oldest], incoming[oldest].result == SUCCEEDED);
    listen_on(oldest);
  }
}

void progress(void) {
  int count;
  PMPI_Testsome(used, requests, &count, finished, statuses);
  if (count <= 0 && !opening) return;
  if (count <= 0 && incoming[oldest].result == PENDING) helpers_join_in();
  for (int i = 0; i < count; i++) {
    if (finished[i] >= depth) continue;
    slots[finished[i]].peer = statuses[i].MPI_SOURCE;
    PMPI_Get_count(&statuses[i], MPI_BYTE, &slots[finished[i]].bytes);
  }
  retire_sends();
  do deliver_opened();
  while (open_next());
  send_more();
}
