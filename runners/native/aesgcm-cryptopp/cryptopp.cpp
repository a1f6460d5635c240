// AES-GCM from Crypto++, as a plug-in for libaesgcm.so. No exception may reach the caller, which is C.
#include <cryptopp/aes.h>
#include <cryptopp/gcm.h>

#include <memory>

#include "../aesgcm/provider.h"

namespace {

using Gcm = CryptoPP::GCM<CryptoPP::AES>;
using State = CryptoPP::AuthenticatedSymmetricCipher;

const char *obstacle(int) { return nullptr; }

void *start(const unsigned char *key, int bits, bool sending) try {
  std::unique_ptr<State> gcm(sending ? static_cast<State *>(new Gcm::Encryption) : new Gcm::Decryption);
  const unsigned char unused[NONCE_BYTES] = {}; // Crypto++ takes no key without a nonce. Each frame sets its own.
  gcm->SetKeyWithIV(key, bits / 8, unused, NONCE_BYTES);
  return gcm.release();
} catch (const std::exception &) {
  return nullptr;
}

void stop(void *state) { delete static_cast<State *>(state); }

bool seal(void *state, const unsigned char *nonce, unsigned char *frame, const void *head, size_t head_bytes,
          const void *body, size_t body_bytes) try {
  State &gcm = *static_cast<State *>(state);
  gcm.Resynchronize(nonce, NONCE_BYTES);
  if (head_bytes) gcm.ProcessData(frame, static_cast<const unsigned char *>(head), head_bytes);
  if (body_bytes) gcm.ProcessData(frame + head_bytes, static_cast<const unsigned char *>(body), body_bytes);
  gcm.TruncatedFinal(frame + head_bytes + body_bytes, TAG_BYTES);
  return true;
} catch (const std::exception &) {
  return false;
}

bool unseal(void *state, const unsigned char *nonce, unsigned char *frame, size_t bytes) try {
  return static_cast<State *>(state)->DecryptAndVerify(frame, frame + bytes, TAG_BYTES, nonce, NONCE_BYTES, nullptr, 0,
                                                       frame, bytes);
} catch (const std::exception &) {
  return false;
}

} // namespace

extern "C" const Provider aesgcm_cryptopp = {obstacle, start, stop, seal, unseal};
