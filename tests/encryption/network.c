/* Preloaded beneath the library, this stands for the network between two nodes: even and odd ranks.
 *
 * WATCH=1: writes each frame that a rank sends to frames.RANK, and each nonce to nonces.RANK.
 * DAMAGE=KIND: spoils rank 0's third frame. ONE_NODE=1: leaves all ranks on their real node.
 * OTHER_KERNEL=1: gives the rank another boot id. REORDER=1: reverses the ranks of a split. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int my_rank(void) { return atoi(getenv(getenv("PMI_RANK") ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK")); }

static FILE *append_to(const char *kind) {
  char name[32];
  snprintf(name, sizeof name, "%s.%d", kind, my_rank());
  return fopen(name, "a");
}

int PMPI_Comm_split_type(MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made) {
  if (getenv("ONE_NODE")) return NEXT(PMPI_Comm_split_type)(comm, kind, key, info, made);
  return PMPI_Comm_split(comm, my_rank() % 2, key, made);
}

int PMPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm *made) {
  return NEXT(PMPI_Comm_split)(comm, colour, getenv("REORDER") ? -key : key, made);
}

FILE *fopen(const char *path, const char *mode) {
  static char other[] = "00000000-0000-4000-8000-000000000000\n";
  if (getenv("OTHER_KERNEL") && strstr(path, "/boot_id")) return fmemopen(other, sizeof other, mode);
  return NEXT(fopen)(path, mode);
}

static int damage_is(const char *kind) { return !strcmp(getenv("DAMAGE"), kind); }

int PMPI_Isend(const void *frame, int bytes, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) {
  static char kept[1 << 17], spoilt[1 << 17];
  static int frames, kept_bytes;
  if (getenv("WATCH")) {
    FILE *log = append_to("frames");
    fwrite(frame, 1, bytes, log);
    fclose(log);
  }
  int number = getenv("DAMAGE") && my_rank() == 0 ? ++frames : 0;
  if (number == 2 || (number == 3 && damage_is("swapped"))) memcpy(kept, frame, kept_bytes = bytes);
  if (number == 3) {
    frame = memcpy(spoilt, frame, bytes);
    if (damage_is("header")) spoilt[9] ^= 1;
    if (damage_is("body")) spoilt[bytes / 2] ^= 1;
    if (damage_is("tag")) spoilt[bytes - 1] ^= 1;
    if (damage_is("forged")) memset(spoilt, 0, bytes);
    if (damage_is("cut")) bytes--;
    if (damage_is("stub")) bytes = 3;
    if (damage_is("repeated")) frame = kept, bytes = kept_bytes;
    if (damage_is("dropped") || damage_is("swapped")) to = MPI_PROC_NULL;
  }
  int status = NEXT(PMPI_Isend)(frame, bytes, type, to, tag, comm, request);
  if (number == 4 && damage_is("swapped")) PMPI_Send(kept, kept_bytes, type, to, tag, comm);
  return status;
}

/* A line for each encryption: the key's bits, a fingerprint of the key, the nonce, and whether a helper did it. */
int EVP_CipherInit_ex(EVP_CIPHER_CTX *context, const EVP_CIPHER *cipher, ENGINE *engine, const unsigned char *key,
                      const unsigned char *nonce, int encrypting) {
  int status = NEXT(EVP_CipherInit_ex)(context, cipher, engine, key, nonce, encrypting);
  if (!getenv("WATCH") || !EVP_CIPHER_CTX_encrypting(context) || EVP_CIPHER_CTX_mode(context) != EVP_CIPH_GCM_MODE)
    return status;
  int key_bytes = EVP_CIPHER_CTX_key_length(context);
  if (key) EVP_CIPHER_CTX_set_app_data(context, SHA256(key, key_bytes, malloc(SHA256_DIGEST_LENGTH)));
  if (nonce) {
    FILE *log = append_to("nonces");
    fprintf(log, "%d %llx ", 8 * key_bytes, *(unsigned long long *)EVP_CIPHER_CTX_get_app_data(context));
    for (int i = 0; i < 12; i++) fprintf(log, "%02x", nonce[i]);
    fputs(gettid() == getpid() ? " rank\n" : " helper\n", log);
    fclose(log);
  }
  return status;
}
