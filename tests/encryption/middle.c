/* Preloaded beneath the library, this stands for someone between two ranks from the start. It sees and changes only
 * what MPI would carry. It gives each rank its own public key in place of the other's, and derives keys as the
 * library does, but with no secret. It copies to stolen.RANK what it can decrypt, and passes that on sealed anew. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

enum { KEY = 32, TAG = 16, MAX_HELLO = 128 };

static unsigned char from_sender[KEY], to_receiver[KEY];
static int rank;

/* The key from this rank to the other, as `victim` derives it. */
static void derive(unsigned char *key, EVP_PKEY *ours, const unsigned char *hellos, int bytes, int victim) {
  unsigned char shared[KEY], seen[2][MAX_HELLO], purpose[2 * sizeof(int) + 2 * MAX_HELLO];
  size_t size = KEY;
  for (int i = 0; i < 2; i++) memcpy(seen[i], hellos + i * bytes, bytes);
  EVP_PKEY_get_raw_public_key(ours, seen[!victim], &size);
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(ours, NULL);
  EVP_PKEY_derive_init(context);
  EVP_PKEY_derive_set_peer(context, EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, seen[victim], KEY));
  EVP_PKEY_derive(context, shared, &size);

  int ends[] = {rank, !rank};
  memcpy(purpose, ends, sizeof ends);
  for (int i = 0; i < 2; i++) memcpy(purpose + sizeof ends + i * bytes, seen[ends[i]], bytes);
  context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
  EVP_PKEY_derive_init(context);
  EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256());
  EVP_PKEY_CTX_set1_hkdf_key(context, shared, KEY);
  EVP_PKEY_CTX_add1_hkdf_info(context, purpose, sizeof ends + 2 * bytes);
  EVP_PKEY_derive(context, key, &size);
}

int PMPI_Allgather(const void *out, int count, MPI_Datatype out_type, void *in, int bytes, MPI_Datatype in_type,
                   MPI_Comm comm) {
  int status = NEXT(PMPI_Allgather)(out, count, out_type, in, bytes, in_type, comm);
  PMPI_Comm_rank(comm, &rank);
  EVP_PKEY *ours = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, (unsigned char[KEY]){1, 2, 3}, KEY);
  derive(from_sender, ours, in, bytes, rank);
  derive(to_receiver, ours, in, bytes, !rank);
  EVP_PKEY_get_raw_public_key(ours, (unsigned char *)in + !rank * bytes, &(size_t){KEY});
  return status;
}

static int in_place(unsigned char *frame, int bytes, const unsigned char *key, uint64_t number, int encrypting) {
  unsigned char nonce[12] = {0};
  memcpy(nonce, &number, sizeof number);
  int written;
  EVP_CIPHER_CTX *gcm = EVP_CIPHER_CTX_new();
  EVP_CipherInit_ex(gcm, EVP_aes_256_gcm(), NULL, key, nonce, encrypting);
  EVP_CipherUpdate(gcm, frame, &written, frame, bytes);
  if (!encrypting) EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_SET_TAG, TAG, frame + bytes);
  int succeeded = EVP_CipherFinal_ex(gcm, frame + bytes, &written);
  if (encrypting) EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_GET_TAG, TAG, frame + bytes);
  EVP_CIPHER_CTX_free(gcm);
  return succeeded;
}

int PMPI_Isend(const void *frame, int bytes, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) {
  static uint64_t frames;
  if (in_place((unsigned char *)frame, bytes - TAG, from_sender, frames, 0)) {
    FILE *log = fopen(rank ? "stolen.1" : "stolen.0", "a");
    fwrite(frame, 1, bytes - TAG, log);
    fclose(log);
  }
  in_place((unsigned char *)frame, bytes - TAG, to_receiver, frames++, 1);
  return NEXT(PMPI_Isend)(frame, bytes, type, to, tag, comm, request);
}
