/* Seals and opens the frames of one stream. Each stream has its own key, and counts frames for a nonce. */
#include "aesgcm.h"

#include <openssl/crypto.h>

enum { NONCE_BYTES = 12 };

static void check(int succeeded) {
  if (succeeded != 1) fail("OpenSSL's AES-%d-GCM failed", settings.bits);
}

/* A plain frame ends in a password in place of a tag. That never crosses the network, so nobody there
 * can pass a frame off as one from a rank of this node. */
void stream_start(Stream *stream, const Secret *secret, bool sending, bool plain) {
  *stream = (Stream){0};
  memcpy(stream->password, secret->password, TAG_BYTES);
  if (plain) return;
  const EVP_CIPHER *cipher = settings.bits == 128 ? EVP_aes_128_gcm() : EVP_aes_256_gcm();
  check((stream->gcm = EVP_CIPHER_CTX_new()) != NULL);
  check(EVP_CipherInit_ex(stream->gcm, cipher, NULL, secret->key, NULL, sending));
}

void stream_stop(Stream *stream) {
  EVP_CIPHER_CTX_free(stream->gcm);
  OPENSSL_cleanse(stream, sizeof *stream);
}

static void next_nonce(Stream *stream) {
  unsigned char nonce[NONCE_BYTES] = {0};
  memcpy(nonce, &stream->frames, sizeof stream->frames);
  if (++stream->frames == 0) fail("a key has used up its nonces");
  check(EVP_CipherInit_ex(stream->gcm, NULL, NULL, NULL, nonce, -1));
}

static void transform(Stream *stream, unsigned char *to, const void *from, size_t bytes) {
  int written;
  if (!bytes) return;
  if (stream->gcm)
    check(EVP_CipherUpdate(stream->gcm, to, &written, from, (int)bytes));
  else
    memcpy(to, from, bytes);
}

size_t stream_seal(Stream *stream, unsigned char *frame, const void *head, size_t head_bytes, const void *body,
                   size_t body_bytes) {
  unsigned char *tag = frame + head_bytes + body_bytes;
  int written;
  if (stream->gcm) next_nonce(stream);
  transform(stream, frame, head, head_bytes);
  transform(stream, frame + head_bytes, body, body_bytes);
  if (stream->gcm) {
    check(EVP_CipherFinal_ex(stream->gcm, tag, &written));
    check(EVP_CIPHER_CTX_ctrl(stream->gcm, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag));
  } else {
    memcpy(tag, stream->password, TAG_BYTES);
  }
  return head_bytes + body_bytes + TAG_BYTES;
}

bool stream_open(Stream *stream, unsigned char *frame, size_t bytes) {
  if (bytes < TAG_BYTES) return false;
  unsigned char *tag = frame + bytes - TAG_BYTES;
  if (!stream->gcm) return CRYPTO_memcmp(tag, stream->password, TAG_BYTES) == 0;
  int written;
  next_nonce(stream);
  transform(stream, frame, frame, bytes - TAG_BYTES);
  check(EVP_CIPHER_CTX_ctrl(stream->gcm, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag));
  return EVP_CipherFinal_ex(stream->gcm, tag, &written) == 1;
}
