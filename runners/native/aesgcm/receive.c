/* Matches messages with receives by MPI's rules: the oldest that fits, on either side. */
#include "aesgcm.h"

typedef struct Arrival {
  TAILQ_ENTRY(Arrival) unmatched_link, partial_link;
  Header header;
  int peer;
  size_t arrived;
  Request *request; /* NULL until matched */
  char *early;      /* what came before that */
} Arrival;

static Requests posted = TAILQ_HEAD_INITIALIZER(posted);
static TAILQ_HEAD(, Arrival) unmatched = TAILQ_HEAD_INITIALIZER(unmatched), partial = TAILQ_HEAD_INITIALIZER(partial);

static bool fits(Envelope wanted, Envelope got) {
  return wanted.context == got.context && (wanted.source == MPI_ANY_SOURCE || wanted.source == got.source) &&
         (wanted.tag == got.tag || (wanted.tag == MPI_ANY_TAG && got.tag != COLLECTIVE));
}

static Envelope asking_for(int from, int tag, const Channel *channel) {
  if (from != MPI_ANY_SOURCE && (from < 0 || from >= channel->size))
    fail("a receive from rank %d, in a communicator of %d", from, channel->size);
  return (Envelope){channel->context, from, tag};
}

static Arrival *oldest_arrival(Envelope wanted) {
  Arrival *arrival;
  TAILQ_FOREACH(arrival, &unmatched, unmatched_link) if (fits(wanted, arrival->header.envelope)) break;
  return arrival;
}

static void unpost(Request *request) {
  TAILQ_REMOVE(&posted, request, link);
  request->posted = false;
}

static void match(Arrival *arrival, Request *request) {
  if (arrival->header.size > request->layout.size)
    fail("MPI_ERR_TRUNCATE: rank %d sent %zu bytes to a receive of %zu", arrival->peer,
         (size_t)arrival->header.size, request->layout.size);
  if (arrival->header.kind == FIRST_ASKING)
    wire_send(arrival->peer, &(Header){.kind = MATCHED, .message = arrival->header.message}, NULL, 0, NULL);
  arrival->request = request;
  request->header = arrival->header;
  if (arrival->arrived) memcpy(request->layout.bytes, arrival->early, arrival->arrived);
  free(arrival->early);
}

static void complete_if_done(Arrival *arrival) {
  if (!arrival->request || arrival->arrived < arrival->header.size) return;
  layout_finish(&arrival->request->layout, arrival->arrived);
  request_complete(arrival->request);
  free(arrival);
}

static size_t room(const Arrival *arrival) {
  return arrival->request || arrival->header.size < eager_bytes() ? arrival->header.size : eager_bytes();
}

static Arrival *begin(int peer, const Header *header) {
  Arrival *arrival = allocate(sizeof *arrival);
  *arrival = (Arrival){.header = *header, .peer = peer};
  TAILQ_INSERT_TAIL(&partial, arrival, partial_link);
  Request *request;
  TAILQ_FOREACH(request, &posted, link) if (fits(request->header.envelope, header->envelope)) break;
  if (request) {
    unpost(request);
    match(arrival, request);
  } else {
    arrival->early = allocate(room(arrival));
    TAILQ_INSERT_TAIL(&unmatched, arrival, unmatched_link);
  }
  return arrival;
}

static Arrival *resume(int peer, const Header *header) {
  Arrival *arrival;
  TAILQ_FOREACH(arrival, &partial, partial_link)
    if (arrival->peer == peer && arrival->header.message == header->message) break;
  return arrival;
}

void receive_frame(int peer, const Header *header, const void *body, size_t bytes) {
  Arrival *arrival = header->kind == MORE ? resume(peer, header) : begin(peer, header);
  if (!arrival || bytes > room(arrival) - arrival->arrived) fail("rank %d sent a chunk that fits no message", peer);
  char *to = arrival->request ? arrival->request->layout.bytes : arrival->early;
  if (bytes) memcpy(to + arrival->arrived, body, bytes);
  arrival->arrived += bytes;
  if (arrival->arrived == arrival->header.size) TAILQ_REMOVE(&partial, arrival, partial_link);
  complete_if_done(arrival);
}

void receive_start(Request *request, void *buffer, int count, MPI_Datatype type, int from, int tag,
                   const Channel *channel) {
  *request = (Request){.header = FROM_NOBODY, .done = from == MPI_PROC_NULL};
  if (request->done) return;
  request->header.envelope = asking_for(from, tag, channel);
  request->layout = layout_for_receive(buffer, count, type);
  Arrival *arrival = oldest_arrival(request->header.envelope);
  if (arrival) {
    TAILQ_REMOVE(&unmatched, arrival, unmatched_link);
    match(arrival, request);
    complete_if_done(arrival);
  } else {
    request->posted = true;
    TAILQ_INSERT_TAIL(&posted, request, link);
  }
}

/* A send, or a receive that has been matched, goes on: MPI allows a cancel to fail. */
void receive_cancel(Request *request) {
  if (!request->posted) return;
  unpost(request);
  request->cancelled = true;
  layout_finish(&request->layout, 0);
  request_complete(request);
}

const Header *receive_peek(int from, int tag, const Channel *channel) {
  if (from == MPI_PROC_NULL) return &FROM_NOBODY;
  Arrival *arrival = oldest_arrival(asking_for(from, tag, channel));
  return arrival ? &arrival->header : NULL;
}
