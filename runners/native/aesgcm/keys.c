/* Fresh keys for every launch: X25519 between each two ranks, then HKDF for a key in each direction.
 * The job's secret is HKDF's salt, so someone who swaps the public keys on their way cannot derive the keys.
 * Without one, this holds against a listener and against anyone who starts to meddle later, but no more. */
#include "aesgcm.h"

#include <openssl/crypto.h>
#include <openssl/kdf.h>
#include <stdio.h>

enum { X25519_BYTES = 32, BOOT_ID_BYTES = 36 };

/* All of it goes into the keys, so two ranks agree only if neither's was altered. */
typedef struct {
  unsigned char public_key[X25519_BYTES];
  char boot_id[BOOT_ID_BYTES];
  int has_secret;
  Settings settings;
} Hello;

static void check(bool succeeded) {
  if (!succeeded) fail("OpenSSL could not agree on a key with X25519 and HKDF");
}

static EVP_PKEY *new_key_pair(unsigned char *public_key) {
  EVP_PKEY *pair = NULL;
  size_t bytes = X25519_BYTES;
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_X25519, NULL);
  check(context && EVP_PKEY_keygen_init(context) > 0 && EVP_PKEY_keygen(context, &pair) > 0 &&
        EVP_PKEY_get_raw_public_key(pair, public_key, &bytes) > 0);
  EVP_PKEY_CTX_free(context);
  return pair;
}

static void share(EVP_PKEY *pair, const Hello *other, unsigned char *shared) {
  size_t bytes = X25519_BYTES;
  EVP_PKEY *theirs = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, other->public_key, X25519_BYTES);
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(pair, NULL);
  check(theirs && context && EVP_PKEY_derive_init(context) > 0 && EVP_PKEY_derive_set_peer(context, theirs) > 0 &&
        EVP_PKEY_derive(context, shared, &bytes) > 0);
  EVP_PKEY_CTX_free(context);
  EVP_PKEY_free(theirs);
}

static Secret derive(const unsigned char *shared, const JobSecret *salt, const Hello *hellos, int from, int to) {
  struct {
    int from, to;
    Hello sender, receiver;
  } purpose = {from, to, hellos[from], hellos[to]};
  Secret secret;
  size_t bytes = sizeof secret;
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
  check(context && EVP_PKEY_derive_init(context) > 0 && EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) > 0 &&
        (!salt->size || EVP_PKEY_CTX_set1_hkdf_salt(context, salt->bytes, (int)salt->size) > 0) &&
        EVP_PKEY_CTX_set1_hkdf_key(context, shared, X25519_BYTES) > 0 &&
        EVP_PKEY_CTX_add1_hkdf_info(context, (unsigned char *)&purpose, sizeof purpose) > 0 &&
        EVP_PKEY_derive(context, (unsigned char *)&secret, &bytes) > 0);
  EVP_PKEY_CTX_free(context);
  return secret;
}

/* Asked of MPI, since host names say nothing inside containers. */
static MPI_Group ranks_of_this_node(MPI_Comm world) {
  MPI_Comm node;
  MPI_Group group;
  PMPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  PMPI_Comm_group(node, &group);
  PMPI_Comm_free(&node);
  return group;
}

static void read_boot_id(Hello *hello) {
  FILE *file = fopen("/proc/sys/kernel/random/boot_id", "r");
  if (!file) return;
  if (!fread(hello->boot_id, BOOT_ID_BYTES, 1, file)) hello->boot_id[0] = 0;
  fclose(file);
}

/* MPI learns over the network which ranks share a node, and a lie there would leave their traffic plain. */
static bool share_a_kernel(const Hello *one, const Hello *other) {
  return one->boot_id[0] && !memcmp(one->boot_id, other->boot_id, BOOT_ID_BYTES);
}

static void compare(const Hello *hellos, int rank, int other) {
  if (memcmp(&hellos[other].settings, &settings, sizeof settings))
    fail("ranks %d and %d have different AESGCM_ settings. Give all ranks the same.", rank, other);
  if (hellos[other].has_secret != hellos[rank].has_secret)
    fail("only one of ranks %d and %d has a secret. Give all ranks the same secret file.", rank, other);
}

/* Each rank shows each other one a further piece of HKDF's output, which tells nothing of their keys. */
static void confirm(const Proof *given, const Proof *expected, int rank, int size, MPI_Comm world) {
  Proof *got = allocate(size * sizeof *got);
  PMPI_Alltoall(given, sizeof *got, MPI_BYTE, got, sizeof *got, MPI_BYTE, world);
  for (int other = 0; other < size; other++)
    if (CRYPTO_memcmp(&got[other], &expected[other], sizeof *got))
      fail("the key agreement of ranks %d and %d failed authentication: their secret files differ, or someone "
           "between them replaced a public key", rank, other);
  free(got);
  PMPI_Barrier(world); /* no rank returns to the program while another is still checking */
}

Peer *keys_agree(MPI_Comm world) {
  int rank, size;
  PMPI_Comm_rank(world, &rank);
  PMPI_Comm_size(world, &size);
  MPI_Group everyone, node = ranks_of_this_node(world);
  PMPI_Comm_group(world, &everyone);

  JobSecret salt = job_secret_read();
  if (!salt.size && rank == 0)
    fputs("aesgcm: warning: the key agreement is not authenticated, as AESGCM_SECRET_FILE is not set\n", stderr);

  Hello mine = {.has_secret = salt.size > 0, .settings = settings}, *hellos = allocate(size * sizeof *hellos);
  if (salt.size) read_boot_id(&mine);
  EVP_PKEY *pair = new_key_pair(mine.public_key);
  PMPI_Allgather(&mine, sizeof mine, MPI_BYTE, hellos, sizeof mine, MPI_BYTE, world);
  hellos[rank] = mine;

  Peer *peers = allocate(size * sizeof *peers);
  Proof *given = allocate(size * sizeof *given), *expected = allocate(size * sizeof *expected);
  for (int other = 0; other < size; other++) {
    compare(hellos, rank, other);
    int on_node;
    PMPI_Group_translate_ranks(everyone, 1, &other, node, &on_node);
    bool plain = on_node != MPI_UNDEFINED && !settings.within_node &&
                 (!salt.size || share_a_kernel(&mine, &hellos[other]));

    unsigned char shared[X25519_BYTES];
    share(pair, &hellos[other], shared);
    Secret secrets[] = {derive(shared, &salt, hellos, rank, other), derive(shared, &salt, hellos, other, rank)};
    given[other] = secrets[0].proof;
    expected[other] = secrets[1].proof;
    peers[other].frames_in_flight = 0;
    stream_start(&peers[other].out, &secrets[0], true, plain);
    stream_start(&peers[other].in, &secrets[1], false, plain);
    OPENSSL_cleanse(shared, sizeof shared);
    OPENSSL_cleanse(secrets, sizeof secrets);
  }
  if (salt.size) confirm(given, expected, rank, size, world);
  job_secret_forget(&salt);
  EVP_PKEY_free(pair);
  free(given);
  free(expected);
  free(hellos);
  PMPI_Group_free(&everyone);
  PMPI_Group_free(&node);
  return peers;
}
