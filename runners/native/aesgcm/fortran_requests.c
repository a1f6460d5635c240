/* Fortran's waiting and testing. A request's Fortran handle is its place in the table of handles.c. */
#include "fortran.h"

enum { NO_REQUEST = 0 /* Open MPI's MPI_REQUEST_NULL */, STATUS_SIZE = sizeof(MPI_Status) / sizeof(int) };

static MPI_Request c_request(int handle) { return handle == NO_REQUEST ? MPI_REQUEST_NULL : handle_at(handle); }

static void forget_if_released(int *handle, MPI_Request request) {
  if (request == MPI_REQUEST_NULL) *handle = NO_REQUEST;
}

void fortran_status(const MPI_Status *status, int *statuses, int index) {
  if ((MPI_Fint *)statuses != MPI_F_STATUS_IGNORE && (MPI_Fint *)statuses != MPI_F_STATUSES_IGNORE)
    PMPI_Status_c2f(status, (MPI_Fint *)(statuses + (size_t)index * STATUS_SIZE));
}

/* An array of handles in C's form. It has one status more, for a call on no handles that still gives one. */
typedef struct {
  int count, *handles;
  MPI_Request *requests;
  MPI_Status *statuses;
} Batch;

static Batch begin(int count, int *handles) {
  if (count < 0) fail("an array of %d requests", count);
  size_t status_bytes = (count + (size_t)1) * sizeof(MPI_Status);
  Batch batch = {count, handles, allocate(count * sizeof(MPI_Request)), memset(allocate(status_bytes), 0, status_bytes)};
  for (int i = 0; i < count; i++) batch.requests[i] = c_request(handles[i]);
  return batch;
}

static void end(Batch batch, int *statuses, int filled) {
  for (int i = 0; i < batch.count; i++) forget_if_released(&batch.handles[i], batch.requests[i]);
  for (int i = 0; i < filled; i++) fortran_status(&batch.statuses[i], statuses, i);
  free(batch.requests);
  free(batch.statuses);
}

static void count_from_one(int *indices, int count) {
  for (int i = 0; i < count; i++)
    if (indices[i] != MPI_UNDEFINED) indices[i]++;
}

FORTRAN(wait, int *handle, int *status, ) {
  MPI_Request request = c_request(*handle);
  MPI_Status got = {0};
  answer(error, MPI_Wait(&request, &got));
  forget_if_released(handle, request);
  fortran_status(&got, status, 0);
}

FORTRAN(test, int *handle, int *done, int *status, ) {
  MPI_Request request = c_request(*handle);
  MPI_Status got = {0};
  answer(error, MPI_Test(&request, done, &got));
  forget_if_released(handle, request);
  if (*done) fortran_status(&got, status, 0);
}

FORTRAN(waitall, int *count, int *handles, int *statuses, ) {
  Batch batch = begin(*count, handles);
  answer(error, MPI_Waitall(*count, batch.requests, batch.statuses));
  end(batch, statuses, *count);
}

FORTRAN(testall, int *count, int *handles, int *done, int *statuses, ) {
  Batch batch = begin(*count, handles);
  answer(error, MPI_Testall(*count, batch.requests, done, batch.statuses));
  end(batch, statuses, *done ? *count : 0);
}

FORTRAN(waitany, int *count, int *handles, int *index, int *status, ) {
  Batch batch = begin(*count, handles);
  answer(error, MPI_Waitany(*count, batch.requests, index, batch.statuses));
  count_from_one(index, 1);
  end(batch, status, 1);
}

FORTRAN(testany, int *count, int *handles, int *index, int *done, int *status, ) {
  Batch batch = begin(*count, handles);
  answer(error, MPI_Testany(*count, batch.requests, index, done, batch.statuses));
  count_from_one(index, 1);
  end(batch, status, *done);
}

#define SOME(name, Name)                                                                 \
  FORTRAN(name, int *count, int *handles, int *taken, int *indices, int *statuses, ) {   \
    Batch batch = begin(*count, handles);                                                \
    answer(error, Name(*count, batch.requests, taken, indices, batch.statuses));         \
    int filled = *taken == MPI_UNDEFINED ? 0 : *taken;                                   \
    count_from_one(indices, filled);                                                     \
    end(batch, statuses, filled);                                                        \
  }

SOME(waitsome, MPI_Waitsome)
SOME(testsome, MPI_Testsome)

FORTRAN(request_get_status, int *handle, int *done, int *status, ) {
  MPI_Status got = {0};
  answer(error, MPI_Request_get_status(c_request(*handle), done, &got));
  if (*done) fortran_status(&got, status, 0);
}

FORTRAN(request_free, int *handle, ) {
  MPI_Request request = c_request(*handle);
  answer(error, MPI_Request_free(&request));
  forget_if_released(handle, request);
}

FORTRAN(cancel, int *handle, ) {
  MPI_Request request = c_request(*handle);
  answer(error, MPI_Cancel(&request));
}
