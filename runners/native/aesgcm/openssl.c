/* AES-GCM from OpenSSL. */
#include "aesgcm.h"

static const char *obstacle(int bits) {
  (void)bits;
  return NULL;
}

static void stop(void *state) { EVP_CIPHER_CTX_free(state); }

static void *start(const unsigned char *key, int bits, bool sending) {
  EVP_CIPHER_CTX *gcm = EVP_CIPHER_CTX_new();
  const EVP_CIPHER *cipher = bits == 128 ? EVP_aes_128_gcm() : EVP_aes_256_gcm();
  if (gcm && EVP_CipherInit_ex(gcm, cipher, NULL, key, NULL, sending) == 1) return gcm;
  stop(gcm);
  return NULL;
}

static bool transform(EVP_CIPHER_CTX *gcm, unsigned char *to, const void *from, size_t bytes) {
  int written;
  return !bytes || EVP_CipherUpdate(gcm, to, &written, from, (int)bytes) == 1;
}

static bool seal(void *gcm, const unsigned char *nonce, unsigned char *frame, const void *head, size_t head_bytes,
                 const void *body, size_t body_bytes) {
  unsigned char *tag = frame + head_bytes + body_bytes;
  int written;
  return EVP_CipherInit_ex(gcm, NULL, NULL, NULL, nonce, -1) == 1 && transform(gcm, frame, head, head_bytes) &&
         transform(gcm, frame + head_bytes, body, body_bytes) && EVP_CipherFinal_ex(gcm, tag, &written) == 1 &&
         EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag) == 1;
}

static bool unseal(void *gcm, const unsigned char *nonce, unsigned char *frame, size_t bytes) {
  int written;
  return EVP_CipherInit_ex(gcm, NULL, NULL, NULL, nonce, -1) == 1 && transform(gcm, frame, frame, bytes) &&
         EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, frame + bytes) == 1 &&
         EVP_CipherFinal_ex(gcm, frame + bytes, &written) == 1;
}

const Provider openssl_provider = {obstacle, start, stop, seal, unseal};
