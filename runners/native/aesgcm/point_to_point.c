/* The program's sends, receives and probes. */
#include "aesgcm.h"

static int send_tag(int tag) {
  if (tag < 0) fail("a message with the tag %d", tag);
  return tag;
}

static int receive_tag(int tag) { return tag == MPI_ANY_TAG ? tag : send_tag(tag); }

/* A ready send may always be a standard one. */
#define SEND(blocking, immediate, mode)                                                                         \
  int blocking(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {              \
    Request request;                                                                                            \
    send_start(&request, buffer, count, type, to, send_tag(tag), channel_of(comm), mode);                       \
    request_wait(&request);                                                                                     \
    return MPI_SUCCESS;                                                                                         \
  }                                                                                                             \
  int immediate(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,               \
                MPI_Request *handle) {                                                                          \
    send_start(request_new(handle), buffer, count, type, to, send_tag(tag), channel_of(comm), mode);            \
    return MPI_SUCCESS;                                                                                         \
  }

SEND(MPI_Send, MPI_Isend, STANDARD)
SEND(MPI_Rsend, MPI_Irsend, STANDARD)
SEND(MPI_Ssend, MPI_Issend, SYNCHRONOUS)

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status) {
  Request request;
  receive_start(&request, buffer, count, type, from, receive_tag(tag), channel_of(comm));
  request_wait(&request);
  fill_status(status, &request.header, false);
  return MPI_SUCCESS;
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *handle) {
  receive_start(request_new(handle), buffer, count, type, from, receive_tag(tag), channel_of(comm));
  return MPI_SUCCESS;
}

static int send_and_receive(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in,
                            int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                            MPI_Status *status, int mode) {
  const Channel *channel = channel_of(comm);
  Request send, receive;
  send_start(&send, out, out_count, out_type, to, send_tag(out_tag), channel, mode);
  receive_start(&receive, in, in_count, in_type, from, receive_tag(in_tag), channel);
  request_wait(&send);
  request_wait(&receive);
  fill_status(status, &receive.header, false);
  return MPI_SUCCESS;
}

int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status) {
  return send_and_receive(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status,
                          STANDARD);
}

int MPI_Sendrecv_replace(void *buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                         MPI_Comm comm, MPI_Status *status) {
  return send_and_receive(buffer, count, type, to, out_tag, buffer, count, type, from, in_tag, comm, status, SNAPSHOT);
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int *found, MPI_Status *status) {
  const Channel *channel = channel_of(comm);
  progress();
  const Header *header = receive_peek(from, receive_tag(tag), channel);
  if ((*found = header != NULL)) fill_status(status, header, false);
  return MPI_SUCCESS;
}

int MPI_Probe(int from, int tag, MPI_Comm comm, MPI_Status *status) {
  const Channel *channel = channel_of(comm);
  const Header *header;
  while (!(header = receive_peek(from, receive_tag(tag), channel))) progress();
  fill_status(status, header, false);
  return MPI_SUCCESS;
}
