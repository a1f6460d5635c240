/* Carries sealed frames over MPI. Receives are always posted, so a frame never waits for the program. */
#include "aesgcm.h"

enum {
  INBOX = 8,   /* posted receives */
  WINDOW = 8,  /* frames in flight to one peer, above which only a message's first frame is sent */
  SPARES = 64, /* buffers kept for reuse */
};

typedef struct {
  unsigned char *frame;
  int peer, bytes;
  Request *owner;
} Slot;

static MPI_Comm wire;
static Peer *peers;
static int frame_bytes;

/* The first INBOX slots are a ring of receives, and the rest are sends. All share one array of
 * requests, so that a call of progress() polls the network once, as a call of MPI_Test does. */
static Slot *slots;
static MPI_Request *requests;
static MPI_Status *statuses;
static int *finished;
static int used, capacity, oldest;

static unsigned char *spares[SPARES];
static int spare_count;

static void *resized(void *array, size_t item_bytes) {
  if (!(array = realloc(array, capacity * item_bytes))) fail("out of memory: %d frames are in flight", used);
  return array;
}

static int new_slot(void) {
  if (used == capacity) {
    capacity = 2 * capacity + INBOX;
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

void wire_start(void) {
  PMPI_Comm_dup(MPI_COMM_WORLD, &wire);
  PMPI_Comm_set_errhandler(wire, MPI_ERRORS_ARE_FATAL);
  peers = keys_agree(wire);
  frame_bytes = (int)sizeof(Header) + settings.chunk_bytes + TAG_BYTES;
  while (used < INBOX) listen_on(new_slot());
}

void wire_stop(void) {
  while (used > INBOX) progress();
  for (int slot = 0; slot < INBOX; slot++) {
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

bool wire_has_room(int peer) { return peers[peer].frames_in_flight < WINDOW; }

void wire_send(int peer, const Header *header, const void *body, size_t bytes, Request *owner) {
  int index = new_slot();
  Slot *slot = &slots[index];
  slot->peer = peer;
  slot->owner = owner;
  slot->bytes = (int)stream_seal(&peers[peer].out, slot->frame, header, sizeof *header, body, bytes);
  peers[peer].frames_in_flight++;
  PMPI_Isend(slot->frame, slot->bytes, MPI_BYTE, peer, 0, wire, &requests[index]);
}

static void retire_sends(void) {
  for (int index = used - 1; index >= INBOX; index--) {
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
static void deliver(Slot slot) {
  Header header;
  if (slot.bytes < (int)sizeof header + TAG_BYTES || !stream_open(&peers[slot.peer].in, slot.frame, slot.bytes))
    fail("a chunk from rank %d failed authentication: it was forged, altered, repeated or reordered", slot.peer);
  memcpy(&header, slot.frame, sizeof header);
  if (header.kind == MATCHED)
    send_matched(slot.peer, header.message);
  else
    receive_frame(slot.peer, &header, slot.frame + sizeof header, slot.bytes - sizeof header - TAG_BYTES);
}

void progress(void) {
  int count;
  PMPI_Testsome(used, requests, &count, finished, statuses);
  if (count <= 0) return;
  for (int i = 0; i < count; i++) {
    if (finished[i] >= INBOX) continue;
    slots[finished[i]].peer = statuses[i].MPI_SOURCE;
    PMPI_Get_count(&statuses[i], MPI_BYTE, &slots[finished[i]].bytes);
  }
  retire_sends();
  /* MPI fills the receives in the order of their posting, so this order is each sender's. */
  for (; requests[oldest] == MPI_REQUEST_NULL; oldest = (oldest + 1) % INBOX) {
    deliver(slots[oldest]);
    listen_on(oldest);
  }
  send_more();
}
