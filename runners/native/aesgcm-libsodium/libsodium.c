/* AES-GCM from libsodium, as a plug-in for libaesgcm.so. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "../aesgcm/provider.h"

typedef crypto_aead_aes256gcm_state State;

static const char *obstacle(int bits) {
  if (bits != 256) return "libsodium has only 256-bit keys. Set AESGCM_BITS to 256, or choose another AESGCM_LIBRARY.";
  if (sodium_init() < 0) return "libsodium could not start.";
  if (!crypto_aead_aes256gcm_is_available())
    return "libsodium's AES-GCM needs AES-NI, which this processor lacks. Choose another AESGCM_LIBRARY.";
  return NULL;
}

static void stop(void *state) {
  sodium_memzero(state, sizeof(State));
  free(state);
}

static void *start(const unsigned char *key, int bits, bool sending) {
  (void)bits, (void)sending;
  State *state = aligned_alloc(_Alignof(State), sizeof(State));
  if (!state || !crypto_aead_aes256gcm_beforenm(state, key)) return state;
  stop(state);
  return NULL;
}

/* libsodium takes its text in one piece, so head and body are joined in the frame first. */
static bool seal(void *state, const unsigned char *nonce, unsigned char *frame, const void *head, size_t head_bytes,
                 const void *body, size_t body_bytes) {
  if (head_bytes) {
    memcpy(frame, head, head_bytes);
    if (body_bytes) memcpy(frame + head_bytes, body, body_bytes);
  }
  return !crypto_aead_aes256gcm_encrypt_afternm(frame, NULL, head_bytes ? frame : body, head_bytes + body_bytes, NULL,
                                                0, NULL, nonce, state);
}

static bool unseal(void *state, const unsigned char *nonce, unsigned char *frame, size_t bytes) {
  return !crypto_aead_aes256gcm_decrypt_detached_afternm(frame, NULL, frame, bytes, frame + bytes, NULL, 0, nonce,
                                                         state);
}

const Provider aesgcm_libsodium = {obstacle, start, stop, seal, unseal};
