/* AES-GCM under an unchanged MPI program: a measuring instrument, not a vetted security product.
 *
 * The program's calls never reach MPI's own matching. Every message is cut into frames, and all frames
 * from one rank to another form one ordered stream on a private communicator. A frame's place in its
 * stream is its nonce, so one that is altered, forged, repeated or out of turn fails to decrypt.
 *
 *   fortran_calls.c fortran_requests.c                                        Fortran's calls, as C's
 *   point_to_point.c requests.c collectives.c reductions.c communicators.c    the program's calls
 *   send.c receive.c layout.c handles.c                                       messages and their matching
 *   wire.c cipher.c helpers.c keys.c                                          frames
 *   provider.h openssl.c                                                      the cipher library
 */
#ifndef AESGCM_H
#define AESGCM_H

#define _GNU_SOURCE
#include <mpi.h>
#include <openssl/evp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "provider.h"

/* fail.c */

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(size_t bytes);

/* settings.c */

typedef struct {
  int bits, chunk_bytes, within_node;
} Settings;

enum { MAX_THREADS = 64 };

extern Settings settings; /* the same on all ranks */
extern int threads;       /* that run the cipher, the rank's own included */
extern const Provider *provider, openssl_provider;
void settings_read(void);

/* cipher.c: one direction between two ranks */

enum { KEY_BYTES = 32 };

typedef struct {
  unsigned char bytes[TAG_BYTES];
} Proof;

typedef struct {
  unsigned char key[KEY_BYTES], password[TAG_BYTES];
  Proof proof;
} Secret;

typedef struct {
  void **states; /* the provider's, one for each thread; NULL where frames stay plain */
  uint64_t frames;
  bool sending;
  unsigned char key[KEY_BYTES], password[TAG_BYTES];
} Stream;

enum { PENDING, SUCCEEDED, FAILED };

/* One frame to seal or open. It has its place in the stream, so any thread may run it at any time. */
typedef struct Task {
  STAILQ_ENTRY(Task) link;
  Stream *stream;
  uint64_t number;
  unsigned char *frame;
  const void *head, *body;
  size_t head_bytes, bytes; /* `bytes` is the whole frame, with its tag */
  atomic_int result;
} Task;

void stream_start(Stream *stream, const Secret *secret, bool sending, bool plain);
void stream_stop(Stream *stream);
/* It will write head, body and tag to `frame`. */
Task task_to_seal(Stream *stream, unsigned char *frame, const void *head, size_t head_bytes, const void *body,
                  size_t body_bytes);
/* It will decrypt in place, and fail unless this is the stream's next frame, unchanged. */
Task task_to_open(Stream *stream, unsigned char *frame, size_t bytes);
/* Thread 0 is the rank's own. */
bool task_run(const Task *task, int thread);

/* helpers.c */

void helpers_start(void);
void helpers_stop(void);
/* Runs the task and sets its result. */
void task_do(Task *task, int thread);
bool helpers_want(const Task *task);
/* The task must stay where it is while its result is PENDING. */
void helpers_give(Task *task);
/* For the rank's own thread while it waits: runs a task that no helper has taken, or lets them have the core. */
void helpers_join_in(void);

/* job_secret.c */

typedef struct {
  unsigned char *bytes;
  size_t size; /* 0 if the job has none */
} JobSecret;

JobSecret job_secret_read(void);
void job_secret_forget(JobSecret *secret);

/* keys.c */

typedef struct {
  Stream out, in;
  int frames_in_flight;
} Peer;

/* Collective. One Peer for each rank of `world`. */
Peer *keys_agree(MPI_Comm world);

/* layout.c: typed buffers as plain bytes */

typedef struct {
  char *bytes; /* the program's buffer, or a packed copy of it */
  size_t size;
  bool copied;
  void *target; /* where a receive's copy is unpacked to, as `type` */
  MPI_Datatype type;
} Layout;

void layout_start(void);
size_t bytes_of(int count, MPI_Datatype type);
void *element(const void *buffer, MPI_Aint index, MPI_Datatype type);
Layout layout_for_send(const void *buffer, int count, MPI_Datatype type, bool snapshot);
Layout layout_for_receive(void *buffer, int count, MPI_Datatype type);
void layout_finish(Layout *layout, size_t received);
void copy_typed(const void *from, int from_count, MPI_Datatype from_type, void *to, int to_count,
                MPI_Datatype to_type);

/* communicators.c */

typedef struct {
  uint32_t context; /* tells a rank's communicators apart */
  int rank, size;
  int peers[]; /* each member's rank in MPI_COMM_WORLD */
} Channel;

void channels_start(void);
void channels_stop(void);
const Channel *channel_of(MPI_Comm comm);

/* send.c and receive.c */

/* A tag for collectives that no program can use, and that MPI_ANY_TAG does not match. */
enum { COLLECTIVE = INT32_MIN };

typedef struct {
  uint32_t context;
  int32_t source, tag;
} Envelope;

/* A message is a FIRST frame and any number of MORE. FIRST_ASKING wants a MATCHED in reply. */
typedef enum { FIRST, FIRST_ASKING, MORE, MATCHED } Kind;

typedef struct {
  uint32_t kind;
  Envelope envelope;
  uint64_t message, size;
} Header;

typedef struct Request {
  TAILQ_ENTRY(Request) link;
  Header header; /* of a receive: what it asks for, and once matched, what it got */
  Layout layout;
  bool done, abandoned, cancelled, posted, asking;
  int peer, frames_in_flight;
  size_t sent, piece;
} Request;

typedef TAILQ_HEAD(, Request) Requests;

enum { STANDARD = 0, SYNCHRONOUS = 1, SNAPSHOT = 2 /* the buffer may be overwritten at once */ };

/* How much of a message may travel before its receive is posted. */
size_t eager_bytes(void);
void send_start(Request *request, const void *buffer, int count, MPI_Datatype type, int to, int tag,
                const Channel *channel, int mode);
void send_matched(int peer, uint64_t message);
void send_frame_left(Request *request);
void send_more(void);

void receive_start(Request *request, void *buffer, int count, MPI_Datatype type, int from, int tag,
                   const Channel *channel);
void receive_frame(int peer, const Header *header, const void *body, size_t bytes);
void receive_cancel(Request *request);
const Header *receive_peek(int from, int tag, const Channel *channel);

/* wire.c */

void wire_start(void);
void wire_stop(void);
bool wire_has_room(int peer);
/* `owner`, if any, is told when the frame has left. A frame with a body may be held back until wire_flush. */
void wire_send(int peer, const Header *header, const void *body, size_t bytes, Request *owner);
void wire_flush(void);
/* Moves every message along. Whatever waits must call this, as another rank may be waiting for us. */
void progress(void);

/* handles.c */

Request *request_new(MPI_Request *handle);
/* NULL for MPI_REQUEST_NULL. */
Request *request_of(MPI_Request handle);
/* Leaves the request itself, which may still be under way. */
void handle_forget(MPI_Request *handle);
MPI_Request handle_at(int place);
int place_of(MPI_Request handle);

/* requests.c */

extern const Header FROM_NOBODY;
void request_complete(Request *request);
void request_wait(Request *request);
void fill_status(MPI_Status *status, const Header *header, bool cancelled);

/* collectives.c */

void barrier(const Channel *channel);
void check_root(int root, const Channel *channel);
/* One blocking step of a collective. Either rank may be MPI_PROC_NULL. */
void exchange(const void *out, int to, void *in, int from, int count, MPI_Datatype type, const Channel *channel);

/* bypass.c and throughput.c */

void refuse_bypasses(void);
void report_throughput(void);

#endif
