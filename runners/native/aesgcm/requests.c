/* Waiting and testing. Every other source of requests is refused, so a handle is always our own. */
#include "aesgcm.h"

const Header FROM_NOBODY = {.envelope = {.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG}};
static const Header EMPTY = {.envelope = {.source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG}};

void request_complete(Request *request) {
  request->done = true;
  if (request->abandoned) free(request);
}

void request_wait(Request *request) {
  while (!request->done) progress();
}

void fill_status(MPI_Status *status, const Header *header, bool cancelled) {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = header->envelope.source;
  status->MPI_TAG = header->envelope.tag;
  PMPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)header->size);
  PMPI_Status_set_cancelled(status, cancelled);
}

static void describe(const Request *request, MPI_Status *status) {
  fill_status(status, request ? &request->header : &EMPTY, request && request->cancelled);
}

static void release(MPI_Request *handle, MPI_Status *status) {
  describe(request_of(*handle), status);
  free(request_of(*handle));
  handle_forget(handle);
}

/* Programs read MPI_ERROR in an array of statuses, and Open MPI always sets it there. */
static MPI_Status *nth(MPI_Status statuses[], int index) {
  if (statuses == MPI_STATUSES_IGNORE) return MPI_STATUS_IGNORE;
  statuses[index].MPI_ERROR = MPI_SUCCESS;
  return &statuses[index];
}

static bool is_pending(MPI_Request handle) { return request_of(handle) && !request_of(handle)->done; }

static bool take_all(int count, MPI_Request handles[], MPI_Status statuses[]) {
  for (int i = count - 1; i >= 0; i--)
    if (is_pending(handles[i])) return false;
  for (int i = 0; i < count; i++) release(&handles[i], nth(statuses, i));
  return true;
}

static bool take_any(int count, MPI_Request handles[], int *index, MPI_Status *status) {
  bool pending = false;
  for (*index = 0; *index < count; ++*index) {
    if (is_pending(handles[*index])) {
      pending = true;
    } else if (request_of(handles[*index])) {
      release(&handles[*index], status);
      return true;
    }
  }
  *index = MPI_UNDEFINED;
  if (!pending) describe(NULL, status);
  return !pending;
}

static bool take_some(int count, MPI_Request handles[], int *taken, int indices[], MPI_Status statuses[]) {
  bool pending = false;
  *taken = 0;
  for (int i = 0; i < count; i++) {
    if (is_pending(handles[i])) {
      pending = true;
    } else if (request_of(handles[i])) {
      release(&handles[i], nth(statuses, *taken));
      indices[(*taken)++] = i;
    }
  }
  if (!*taken && !pending) *taken = MPI_UNDEFINED;
  return *taken != 0;
}

/* Each pair differs only in how often it tries. Neither polls the network if it need not. */
#define WAIT(attempt) \
  while (!(attempt)) progress()
#define TEST(attempt) ((attempt) || (progress(), (attempt)))

int MPI_Wait(MPI_Request *handle, MPI_Status *status) {
  int index;
  WAIT(take_any(1, handle, &index, status));
  return MPI_SUCCESS;
}

int MPI_Test(MPI_Request *handle, int *done, MPI_Status *status) {
  int index;
  *done = TEST(take_any(1, handle, &index, status));
  return MPI_SUCCESS;
}

int MPI_Waitall(int count, MPI_Request handles[], MPI_Status statuses[]) {
  WAIT(take_all(count, handles, statuses));
  return MPI_SUCCESS;
}

int MPI_Testall(int count, MPI_Request handles[], int *done, MPI_Status statuses[]) {
  *done = TEST(take_all(count, handles, statuses));
  return MPI_SUCCESS;
}

int MPI_Waitany(int count, MPI_Request handles[], int *index, MPI_Status *status) {
  WAIT(take_any(count, handles, index, status));
  return MPI_SUCCESS;
}

int MPI_Testany(int count, MPI_Request handles[], int *index, int *done, MPI_Status *status) {
  *done = TEST(take_any(count, handles, index, status));
  return MPI_SUCCESS;
}

int MPI_Waitsome(int count, MPI_Request handles[], int *taken, int indices[], MPI_Status statuses[]) {
  WAIT(take_some(count, handles, taken, indices, statuses));
  return MPI_SUCCESS;
}

int MPI_Testsome(int count, MPI_Request handles[], int *taken, int indices[], MPI_Status statuses[]) {
  (void)TEST(take_some(count, handles, taken, indices, statuses));
  return MPI_SUCCESS;
}

int MPI_Request_get_status(MPI_Request handle, int *done, MPI_Status *status) {
  if ((*done = TEST(!is_pending(handle)))) describe(request_of(handle), status);
  return MPI_SUCCESS;
}

int MPI_Request_free(MPI_Request *handle) {
  if (is_pending(*handle))
    request_of(*handle)->abandoned = true;
  else
    free(request_of(*handle));
  handle_forget(handle);
  return MPI_SUCCESS;
}

int MPI_Cancel(MPI_Request *handle) {
  if (request_of(*handle)) receive_cancel(request_of(*handle));
  return MPI_SUCCESS;
}
