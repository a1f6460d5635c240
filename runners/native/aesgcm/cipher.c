/* Seals and opens the frames of one stream. Each stream has its own key, and counts frames for a nonce.
 * Only the rank's own thread counts, as it makes a Task, so no two threads can get the same nonce. */
#include "aesgcm.h"

#include <openssl/crypto.h>

static void *state_of(Stream *stream, int thread) {
  if (!stream->states[thread]) stream->states[thread] = provider->start(stream->key, settings.bits, stream->sending);
  return stream->states[thread];
}

/* A plain frame ends in a password in place of a tag. That never crosses the network, so nobody there
 * can pass a frame off as one from a rank of this node. */
void stream_start(Stream *stream, const Secret *secret, bool sending, bool plain) {
  *stream = (Stream){.sending = sending};
  memcpy(stream->password, secret->password, TAG_BYTES);
  if (plain) return;
  memcpy(stream->key, secret->key, KEY_BYTES);
  stream->states = allocate(threads * sizeof *stream->states);
  for (int thread = 0; thread < threads; thread++) stream->states[thread] = NULL;
  if (!state_of(stream, 0)) fail("the cipher library could not set up AES-%d-GCM", settings.bits);
}

void stream_stop(Stream *stream) {
  for (int thread = 0; stream->states && thread < threads; thread++)
    if (stream->states[thread]) provider->stop(stream->states[thread]);
  free(stream->states);
  OPENSSL_cleanse(stream, sizeof *stream);
}

static uint64_t next_number(Stream *stream) {
  if (stream->frames == UINT64_MAX) fail("a key has used up its nonces");
  return stream->frames++;
}

Task task_to_seal(Stream *stream, unsigned char *frame, const void *head, size_t head_bytes, const void *body,
                  size_t body_bytes) {
  return (Task){.stream = stream, .number = next_number(stream), .frame = frame, .head = head, .body = body,
                .head_bytes = head_bytes, .bytes = head_bytes + body_bytes + TAG_BYTES};
}

Task task_to_open(Stream *stream, unsigned char *frame, size_t bytes) {
  return (Task){.stream = stream, .number = next_number(stream), .frame = frame, .bytes = bytes};
}

static bool pass_plain(const Task *task, size_t text_bytes) {
  unsigned char *tag = task->frame + text_bytes;
  if (!task->stream->sending) return CRYPTO_memcmp(tag, task->stream->password, TAG_BYTES) == 0;
  if (task->head_bytes) memcpy(task->frame, task->head, task->head_bytes);
  if (text_bytes > task->head_bytes) memcpy(task->frame + task->head_bytes, task->body, text_bytes - task->head_bytes);
  memcpy(tag, task->stream->password, TAG_BYTES);
  return true;
}

bool task_run(const Task *task, int thread) {
  if (task->bytes < TAG_BYTES) return false;
  size_t text_bytes = task->bytes - TAG_BYTES;
  if (!task->stream->states) return pass_plain(task, text_bytes);
  void *state = state_of(task->stream, thread);
  if (!state) return false;
  unsigned char nonce[NONCE_BYTES] = {0};
  memcpy(nonce, &task->number, sizeof task->number);
  if (!task->stream->sending) return provider->open(state, nonce, task->frame, text_bytes);
  return provider->seal(state, nonce, task->frame, task->head, task->head_bytes, task->body,
                        text_bytes - task->head_bytes);
}
