/* AES-GCM under an unchanged MPI program: a measuring instrument, not a vetted security product.
 *
 * The program's calls never reach MPI's own matching. Every message is cut into frames, and all frames
 * from one rank to another form one ordered stream on a private communicator. A frame's place in its
 * stream is its nonce, so one that is altered, forged, repeated or out of turn fails to decrypt.
 *
 *   point_to_point.c requests.c collectives.c reductions.c communicators.c    the program's calls
 *   send.c receive.c layout.c                                                 messages and their matching
 *   wire.c cipher.c keys.c                                                    frames
 */
#ifndef AESGCM_H
#define AESGCM_H

#define _GNU_SOURCE
#include <mpi.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* fail.c */

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(size_t bytes);

/* settings.c */

typedef struct {
  int bits, chunk_bytes, within_node;
} Settings;

extern Settings settings;
void settings_read(void);

/* cipher.c: one direction between two ranks */

enum { KEY_BYTES = 32, TAG_BYTES = 16 };

typedef struct {
  unsigned char bytes[TAG_BYTES];
} Proof;

typedef struct {
  unsigned char key[KEY_BYTES], password[TAG_BYTES];
  Proof proof;
} Secret;

typedef struct {
  EVP_CIPHER_CTX *gcm; /* NULL where frames stay plain */
  uint64_t frames;
  unsigned char password[TAG_BYTES];
} Stream;

void stream_start(Stream *stream, const Secret *secret, bool sending, bool plain);
void stream_stop(Stream *stream);
/* Writes head, body and tag to `frame`, and returns their length. */
size_t stream_seal(Stream *stream, unsigned char *frame, const void *head, size_t head_bytes, const void *body,
                   size_t body_bytes);
/* Decrypts in place. False unless this is the stream's next frame, unchanged. */
bool stream_open(Stream *stream, unsigned char *frame, size_t bytes);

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
/* `owner`, if any, is told when the frame has left. */
void wire_send(int peer, const Header *header, const void *body, size_t bytes, Request *owner);
/* Moves every message along. Whatever waits must call this, as another rank may be waiting for us. */
void progress(void);

/* requests.c */

extern const Header FROM_NOBODY;
void request_complete(Request *request);
void request_wait(Request *request);
Request *request_new(MPI_Request *handle);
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
