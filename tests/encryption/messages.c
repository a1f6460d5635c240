/* Every covered point-to-point call. Needs at least 3 ranks. */
#include "transcript.h"

static int left, right;

static const char *told(const MPI_Status *status, MPI_Datatype type) {
  static char text[96];
  int count, elements, cancelled;
  MPI_Get_count(status, type, &count);
  MPI_Get_elements(status, type, &elements);
  MPI_Test_cancelled(status, &cancelled);
  snprintf(text, sizeof text, "from %d tag %d count %d/%d cancelled %d", status->MPI_SOURCE, status->MPI_TAG, count,
           elements, cancelled);
  return text;
}

static void sizes_and_modes(void) {
  int sizes[] = {0, 1, 4, 1023, 1024, 1025, 64511, 64512, 64513, 131072, 131073, LARGE};
  __typeof__(MPI_Send) *blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend};
  __typeof__(MPI_Isend) *immediate[] = {MPI_Isend, MPI_Issend, MPI_Irsend};
  for (int i = 0; i < COUNT(sizes); i++)
    for (int mode = 0; mode < 6; mode++) {
      MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
      MPI_Status statuses[2];
      MPI_Irecv(in, ROOM, MPI_BYTE, left, MPI_ANY_TAG, WORLD, &requests[0]);
      MPI_Barrier(WORLD);
      if (mode < 3)
        blocking[mode](out + mode, sizes[i], MPI_BYTE, right, i, WORLD);
      else
        immediate[mode - 3](out + mode, sizes[i], MPI_BYTE, right, i, WORLD, &requests[1]);
      MPI_Waitall(2, requests, statuses);
      NOTE("%s %x", told(statuses, MPI_BYTE), digest(sizes[i]));
    }
}

static void shifts(void) {
  MPI_Status status;
  MPI_Sendrecv(out, LARGE, MPI_BYTE, right, 1, in, ROOM, MPI_BYTE, left, 1, WORLD, &status);
  MPI_Sendrecv_replace(in, LARGE, MPI_BYTE, right, 2, left, 2, WORLD, &status);
  NOTE("%s %x", told(&status, MPI_BYTE), digest(LARGE));
  MPI_Sendrecv(out, LARGE, MPI_BYTE, rank, 3, in, ROOM, MPI_BYTE, rank, 3, WORLD, &status);
  NOTE("%s %x", told(&status, MPI_INT), digest(LARGE));
  MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 4, in, 1, MPI_INT, MPI_PROC_NULL, 4, WORLD, &status);
  NOTE("%s", told(&status, MPI_INT));
  MPI_Probe(MPI_PROC_NULL, 4, WORLD, &status);
  NOTE("%s", told(&status, MPI_INT));
}

/* Small messages must not overtake large ones, nor probes disturb the order, nor communicators mix. */
static void order(void) {
  int sizes[] = {LARGE, 4, 100000, 0, LARGE - 1, 8}, tags[] = {1, 1, 2, 1, 3, 2}, found = 0;
  int wanted[] = {3, MPI_ANY_TAG, 2, 1, MPI_ANY_TAG, MPI_ANY_TAG};
  MPI_Request requests[7];
  MPI_Status status;
  MPI_Comm twin;
  MPI_Comm_dup(WORLD, &twin);
  MPI_Isend(out, 12, MPI_BYTE, right, 1, twin, &requests[6]);
  for (int i = 0; i < 6; i++) MPI_Isend(out + i, sizes[i], MPI_BYTE, right, tags[i], WORLD, &requests[i]);
  while (!found) MPI_Iprobe(MPI_ANY_SOURCE, 2, WORLD, &found, &status);
  NOTE("%s", told(&status, MPI_BYTE));
  for (int i = 0; i < 6; i++) {
    MPI_Probe(left, wanted[i], WORLD, &status);
    NOTE("%s", told(&status, MPI_BYTE));
    MPI_Recv(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, wanted[i], WORLD, &status);
    NOTE("%s %x", told(&status, MPI_BYTE), digest(LARGE));
  }
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
  MPI_Recv(in, ROOM, MPI_BYTE, left, 1, twin, &status);
  NOTE("%d %s %x", found, told(&status, MPI_BYTE), digest(12));
  MPI_Waitall(7, requests, MPI_STATUSES_IGNORE);
  MPI_Comm_free(&twin);
}

static void many_to_one(void) {
  enum { EACH = 150 };
  unsigned hashes[16] = {0};
  for (int i = 0; rank && i < EACH; i++) MPI_Send(out + i, i % 25 ? i : 200000 + i, MPI_BYTE, 0, i % 3, WORLD);
  for (int i = 0; !rank && i < EACH * (ranks - 1); i++) {
    MPI_Status status;
    int count;
    MPI_Recv(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    hashes[status.MPI_SOURCE] = hashes[status.MPI_SOURCE] * 31 + digest(count) + status.MPI_TAG;
  }
  for (int from = 0; from < ranks; from++) NOTE("%x", hashes[from]);
}

static void datatypes(void) {
  MPI_Datatype types[5];
  MPI_Type_vector(300, 100, 130, MPI_INT, &types[0]);
  MPI_Type_create_indexed_block(3, 1, (int[]){2, 0, 1}, MPI_INT, &types[1]); /* no gaps, but out of order */
  MPI_Type_contiguous(5, MPI_INT, &types[2]);
  MPI_Type_contiguous(2, types[1], &types[3]);
  MPI_Type_create_resized(MPI_INT, 0, 12, &types[4]);
  for (int i = 0; i < COUNT(types); i++) {
    int size;
    MPI_Status status;
    MPI_Request requests[2];
    MPI_Type_commit(&types[i]);
    MPI_Type_size(types[i], &size);
    MPI_Sendrecv(out, 3, types[i], right, 0, in, ROOM / 4, MPI_INT, left, 0, WORLD, &status);
    NOTE("%s %x", told(&status, types[i]), digest(LARGE));
    MPI_Sendrecv(out, size / 2 + 1, MPI_INT, right, 0, in, 3, types[i], left, 0, WORLD, &status); /* ends midway */
    NOTE("%s %x", told(&status, types[i]), digest(LARGE));
    MPI_Irecv(in, 3, types[i], left, 0, WORLD, &requests[0]);
    MPI_Isend(out, 2, types[i], right, 0, WORLD, &requests[1]);
    MPI_Type_free(&types[i]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    NOTE("%x", digest(LARGE));
  }
  MPI_Aint address;
  MPI_Get_address(out + 8, &address);
  MPI_Type_create_hindexed(1, (int[]){9}, &address, MPI_SHORT_INT, &types[0]);
  MPI_Type_commit(&types[0]);
  MPI_Sendrecv(MPI_BOTTOM, 1, types[0], right, 0, in, 9, MPI_SHORT_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
  NOTE("%x", digest(100));
}

static void completions(void) {
  for (int way = 0; way < 8; way++) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL}, send;
    MPI_Status statuses[2], *status = statuses;
    int done = 0, index = -1, taken = 0;
    MPI_Irecv(in, ROOM, MPI_BYTE, left, way, WORLD, &requests[1]);
    MPI_Isend(out + way, LARGE, MPI_BYTE, right, way, WORLD, &send);
    MPI_Request_free(&send);
    for (int again = 0; again < 2; again++, done = taken = 0) { /* the second time, all are null */
      if (way == 0) MPI_Wait(&requests[1], status);
      if (way == 1) MPI_Waitany(2, requests, &index, status);
      if (way == 2) MPI_Waitsome(2, requests, &taken, &index, statuses);
      while (way == 3 && !done) MPI_Test(&requests[1], &done, status);
      while (way == 4 && !done) MPI_Testany(2, requests, &index, &done, status);
      while (way == 5 && !taken) MPI_Testsome(2, requests, &taken, &index, statuses);
      while (way == 6 && !done) MPI_Testall(2, requests, &done, statuses), status = &statuses[1];
      while (way == 7 && !done) MPI_Request_get_status(requests[1], &done, status);
      NOTE("%d %d %d %d %s", way, index, taken, requests[1] == MPI_REQUEST_NULL, told(status, MPI_BYTE));
    }
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    NOTE("%x", digest(LARGE));
  }
}

static void cancelling(void) {
  MPI_Request request;
  MPI_Status status;
  int cancelled;
  MPI_Irecv(in, 8, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
  MPI_Barrier(WORLD); /* whose own messages the wildcards must not catch */
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  NOTE("%d %x", cancelled, digest(8));
  MPI_Barrier(WORLD);
  MPI_Send(out, 8, MPI_BYTE, right, 0, WORLD);
  MPI_Probe(left, 0, WORLD, &status);
  MPI_Irecv(in, 8, MPI_BYTE, left, 0, WORLD, &request);
  MPI_Cancel(&request); /* too late */
  MPI_Wait(&request, &status);
  NOTE("%s %x", told(&status, MPI_BYTE), digest(8));
}

static void synchronous_send_awaits_its_receive(void) {
  MPI_Request request;
  int done = 0;
  MPI_Issend(out, 4, MPI_BYTE, right, 0, WORLD, &request);
  MPI_Probe(left, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  for (int i = 0; i < 50 && !done; i++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Recv(in, 4, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  NOTE("%d %x", done, digest(4));
}

/* A large message must get through while its receiver, or its sender, sits in some other call. */
static void progress_in_other_calls(void) {
  for (int way = 0; way < 6; way++) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm made;
    int sum;
    if (rank == 0 && way < 3) MPI_Irecv(in, ROOM, MPI_BYTE, 1, 0, WORLD, &request);
    if (rank == 1 && way < 3) MPI_Ssend(out, LARGE, MPI_BYTE, 0, 0, WORLD);
    if (rank == 0 && way >= 3) MPI_Isend(out, LARGE, MPI_BYTE, 1, 0, WORLD, &request);
    if (rank == 1 && way >= 3) MPI_Recv(in, ROOM, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (way % 3 == 0) MPI_Barrier(WORLD);
    if (way % 3 == 1) MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    if (way % 3 == 2) MPI_Comm_split(WORLD, 0, 0, &made), MPI_Comm_free(&made);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    NOTE("%x", digest(LARGE));
  }
}

int main(void) {
  begin();
  left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
  void (*parts[])(void) = {sizes_and_modes, shifts,      order,      many_to_one,
                           datatypes,       completions, cancelling, synchronous_send_awaits_its_receive,
                           progress_in_other_calls};
  for (int i = 0; i < COUNT(parts); i++) parts[i](), MPI_Barrier(WORLD);
  return end();
}
