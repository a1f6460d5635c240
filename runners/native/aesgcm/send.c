/* Cuts messages into frames. While one frame is sealed, the one before it travels and a third is opened. */
#include "aesgcm.h"

/* Above MPI's own eager limits, so that a send which returns early under plain MPI does so here. */
enum { EAGER = 128 << 10 };

static Requests unfinished = TAILQ_HEAD_INITIALIZER(unfinished); /* with data to send, or a reply to await */
static uint64_t messages;

size_t eager_bytes(void) { return settings.chunk_bytes > EAGER ? settings.chunk_bytes : EAGER; }

static bool all_said(const Request *request) { return request->sent == request->header.size && !request->asking; }

static size_t next_piece(const Request *request) {
  size_t left = request->header.size - request->sent;
  return left < request->piece ? left : request->piece;
}

static void send_piece(Request *request) {
  size_t bytes = next_piece(request);
  wire_send(request->peer, &request->header, request->layout.bytes + request->sent, bytes, request);
  request->header.kind = MORE;
  request->sent += bytes;
  request->frames_in_flight++;
}

static void send_what_may_go(Request *request) {
  while (request->sent < request->header.size && wire_has_room(request->peer) &&
         (!request->asking || request->sent + next_piece(request) <= eager_bytes()))
    send_piece(request);
  wire_flush();
}

/* Only once the frames have left: the program may stop calling MPI as soon as the send is complete. */
static void complete_if_done(Request *request) {
  if (!all_said(request) || request->frames_in_flight) return;
  layout_finish(&request->layout, 0);
  request_complete(request);
}

void send_start(Request *request, const void *buffer, int count, MPI_Datatype type, int to, int tag,
                const Channel *channel, int mode) {
  *request = (Request){.header = FROM_NOBODY, .done = to == MPI_PROC_NULL};
  if (request->done) return;
  if (to < 0 || to >= channel->size) fail("a send to rank %d, in a communicator of %d", to, channel->size);

  request->layout = layout_for_send(buffer, count, type, mode & SNAPSHOT);
  size_t size = request->layout.size, pieces = size ? (size - 1) / settings.chunk_bytes + 1 : 1;
  request->piece = (size + pieces - 1) / pieces;
  request->peer = channel->peers[to];
  request->asking = (mode & SYNCHRONOUS) || size > eager_bytes();
  request->header =
      (Header){request->asking ? FIRST_ASKING : FIRST, {channel->context, channel->rank, tag}, ++messages, size};

  send_piece(request); /* at once, whatever is in flight: first frames set the order of matching */
  send_what_may_go(request);
  if (!all_said(request)) TAILQ_INSERT_TAIL(&unfinished, request, link);
}

void send_matched(int peer, uint64_t message) {
  Request *request;
  TAILQ_FOREACH(request, &unfinished, link) {
    if (request->header.message != message) continue;
    request->asking = false;
    if (all_said(request)) TAILQ_REMOVE(&unfinished, request, link);
    complete_if_done(request);
    return;
  }
  fail("rank %d replied to a message that was not sent", peer);
}

void send_frame_left(Request *request) {
  request->frames_in_flight--;
  complete_if_done(request);
}

void send_more(void) {
  for (Request *request = TAILQ_FIRST(&unfinished), *next; request; request = next) {
    next = TAILQ_NEXT(request, link);
    send_what_may_go(request);
    if (all_said(request)) TAILQ_REMOVE(&unfinished, request, link);
  }
}
