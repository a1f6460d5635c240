/* The handles of requests. MPI does not know our requests, and its handle may be too small for a pointer. So a handle is
 * a place in our own table, from 1 on. No MPI's MPI_REQUEST_NULL is such a small number in C. */
#include "aesgcm.h"

enum { MOST_REQUESTS = 1 << 22 };

static struct {
  Request *request;
  int next_free;
} *table;
static int used = 1, capacity, first_free;

MPI_Request handle_at(int place) { return (MPI_Request)(intptr_t)place; }

int place_of(MPI_Request handle) { return (int)(intptr_t)handle; }

Request *request_new(MPI_Request *handle) {
  int place = first_free;
  if (place) {
    first_free = table[place].next_free;
  } else if ((place = used++) >= capacity) {
    capacity = 2 * used;
    if (used > MOST_REQUESTS || !(table = realloc(table, capacity * sizeof *table)))
      fail("out of memory: %d requests are open", used);
  }
  *handle = handle_at(place);
  return table[place].request = allocate(sizeof(Request));
}

Request *request_of(MPI_Request handle) {
  if (handle == MPI_REQUEST_NULL) return NULL;
  int place = place_of(handle);
  if (place < 1 || place >= used || !table[place].request) fail("MPI_ERR_REQUEST: %d is the handle of no request", place);
  return table[place].request;
}

void handle_forget(MPI_Request *handle) {
  if (!request_of(*handle)) return;
  int place = place_of(*handle);
  table[place].request = NULL;
  table[place].next_free = first_free;
  first_free = place;
  *handle = MPI_REQUEST_NULL;
}
