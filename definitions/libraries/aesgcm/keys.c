/* Fresh keys for every launch: X25519 between each two ranks, then HKDF for a key in each direction.
 * Only public keys travel. Nothing proves whose they are, so this holds against a listener, and against
 * anyone who starts to meddle later, but not against someone who sits between the ranks from the start. */
#include "aesgcm.h"

#include <openssl/crypto.h>
#include <openssl/kdf.h>

enum { X25519_BYTES = 32 };

typedef struct {
  unsigned char public_key[X25519_BYTES];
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

static Secret derive(const unsigned char *shared, const Hello *hellos, int from, int to) {
  struct {
    int from, to;
    Hello sender, receiver;
  } purpose = {from, to, hellos[from], hellos[to]};
  Secret secret;
  size_t bytes = sizeof secret;
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
  check(context && EVP_PKEY_derive_init(context) > 0 && EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) > 0 &&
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

Peer *keys_agree(MPI_Comm world) {
  int rank, size;
  PMPI_Comm_rank(world, &rank);
  PMPI_Comm_size(world, &size);
  MPI_Group everyone, node = ranks_of_this_node(world);
  PMPI_Comm_group(world, &everyone);

  Hello mine = {.settings = settings}, *hellos = allocate(size * sizeof *hellos);
  EVP_PKEY *pair = new_key_pair(mine.public_key);
  PMPI_Allgather(&mine, sizeof mine, MPI_BYTE, hellos, sizeof mine, MPI_BYTE, world);

  Peer *peers = allocate(size * sizeof *peers);
  for (int other = 0; other < size; other++) {
    if (memcmp(&hellos[other].settings, &settings, sizeof settings))
      fail("ranks %d and %d have different AESGCM_ settings. Give all ranks the same.", rank, other);
    int on_node;
    PMPI_Group_translate_ranks(everyone, 1, &other, node, &on_node);
    bool plain = on_node != MPI_UNDEFINED && !settings.within_node;

    unsigned char shared[X25519_BYTES];
    share(pair, &hellos[other], shared);
    Secret secrets[] = {derive(shared, hellos, rank, other), derive(shared, hellos, other, rank)};
    peers[other].frames_in_flight = 0;
    stream_start(&peers[other].out, &secrets[0], true, plain);
    stream_start(&peers[other].in, &secrets[1], false, plain);
    OPENSSL_cleanse(shared, sizeof shared);
    OPENSSL_cleanse(secrets, sizeof secrets);
  }
  EVP_PKEY_free(pair);
  free(hellos);
  PMPI_Group_free(&everyone);
  PMPI_Group_free(&node);
  return peers;
}
