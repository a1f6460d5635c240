/* What a cipher library must provide. OpenSSL's is built in. Any other is a preloaded plug-in, which exports
 * a Provider as aesgcm_NAME. A frame is the encrypted head and body, and then the tag. */
#ifndef AESGCM_PROVIDER_H
#define AESGCM_PROVIDER_H

#include <stdbool.h>
#include <stddef.h>

enum { NONCE_BYTES = 12, TAG_BYTES = 16 };

/* A state belongs to one key, one direction and one thread. NULL and false mean failure. */
typedef struct {
  /* Why it cannot work here with keys of this size, or NULL if it can. It is called first. */
  const char *(*obstacle)(int bits);
  void *(*start)(const unsigned char *key, int bits, bool sending);
  void (*stop)(void *state);
  bool (*seal)(void *state, const unsigned char *nonce, unsigned char *frame, const void *head, size_t head_bytes,
               const void *body, size_t body_bytes);
  /* Decrypts `bytes` in place, and verifies the tag that follows them. */
  bool (*open)(void *state, const unsigned char *nonce, unsigned char *frame, size_t bytes);
} Provider;

#endif
