/* AES-GCM from BoringSSL, as a plug-in for libaesgcm.so.
 * BoringSSL uses OpenSSL's names, and OpenSSL is loaded too. So it is opened in a scope of its own, and never linked. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <openssl/aead.h>

#include "../aesgcm/provider.h"

#define FUNCTIONS(each)                                                                            \
  each(EVP_aead_aes_128_gcm) each(EVP_aead_aes_256_gcm) each(EVP_AEAD_CTX_new) each(EVP_AEAD_CTX_free) \
      each(EVP_AEAD_CTX_seal_scatter) each(EVP_AEAD_CTX_open_gather)

#define DECLARE(name) __typeof__(name) *name;
static struct {
  FUNCTIONS(DECLARE)
} boring;

static const char *obstacle(int bits) {
  (void)bits;
  void *library = dlopen("libboringssl-crypto.so", RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (!library) return dlerror();
#define FIND(name) \
  if (!(boring.name = dlsym(library, #name))) return "libboringssl-crypto.so is not BoringSSL: it has no " #name ".";
  FUNCTIONS(FIND)
  return NULL;
}

static void stop(void *state) { boring.EVP_AEAD_CTX_free(state); }

static void *start(const unsigned char *key, int bits, bool sending) {
  (void)sending;
  const EVP_AEAD *cipher = bits == 128 ? boring.EVP_aead_aes_128_gcm() : boring.EVP_aead_aes_256_gcm();
  return boring.EVP_AEAD_CTX_new(cipher, key, bits / 8, TAG_BYTES);
}

/* The body is BoringSSL's "extra input", which it encrypts in front of the tag. So nothing is copied. */
static bool seal(void *state, const unsigned char *nonce, unsigned char *frame, const void *head, size_t head_bytes,
                 const void *body, size_t body_bytes) {
  size_t written;
  return boring.EVP_AEAD_CTX_seal_scatter(state, frame, frame + head_bytes, &written, body_bytes + TAG_BYTES, nonce,
                                          NONCE_BYTES, head, head_bytes, body, body_bytes, NULL, 0);
}

static bool unseal(void *state, const unsigned char *nonce, unsigned char *frame, size_t bytes) {
  return boring.EVP_AEAD_CTX_open_gather(state, frame, nonce, NONCE_BYTES, frame, bytes, frame + bytes, TAG_BYTES, NULL, 0);
}

const Provider aesgcm_boringssl = {obstacle, start, stop, seal, unseal};
