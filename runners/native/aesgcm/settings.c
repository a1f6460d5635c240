/* The settings, from the environment. */
#include "aesgcm.h"

#include <dlfcn.h>
#include <stdio.h>

/* With its header and tag, a chunk of this size is still below Open MPI's eager limit for TCP. */
enum { DEFAULT_CHUNK = 63 << 10, MIN_CHUNK = 1 << 10, MAX_CHUNK = 16 << 20 };

Settings settings;
int threads;
const Provider *provider;

static bool is(const char *name, const char *other, const char *usual) {
  const char *value = getenv(name);
  if (!value || !strcmp(value, usual)) return false;
  if (strcmp(value, other)) fail("%s is '%s'. Set it to %s or %s.", name, value, usual, other);
  return true;
}

static int number(const char *name, int usual, int least, int most) {
  const char *value = getenv(name);
  if (!value) return usual;
  char *end;
  long parsed = strtol(value, &end, 10);
  if (end == value || *end || parsed < least || parsed > most)
    fail("%s is '%s'. Set it to a number from %d to %d.", name, value, least, most);
  return (int)parsed;
}

static const Provider *chosen_provider(void) {
  const char *name = getenv("AESGCM_LIBRARY");
  if (!name || !strcmp(name, "openssl")) return &openssl_provider;
  if (strcmp(name, "boringssl") && strcmp(name, "libsodium") && strcmp(name, "cryptopp"))
    fail("AESGCM_LIBRARY is '%s'. Set it to openssl, boringssl, libsodium or cryptopp.", name);
  char symbol[32];
  snprintf(symbol, sizeof symbol, "aesgcm_%s", name);
  const Provider *found = dlsym(RTLD_DEFAULT, symbol);
  if (!found)
    fail("AESGCM_LIBRARY is '%s', but its plug-in is not loaded. Add \"aesgcm-%s\" to the runtime's 'preload', or "
         "libaesgcm-%s.so to LD_PRELOAD.", name, name, name);
  return found;
}

void settings_read(void) {
  settings.bits = is("AESGCM_BITS", "128", "256") ? 128 : 256;
  settings.within_node = is("AESGCM_WITHIN_NODE", "encrypt", "plain");
  settings.chunk_bytes = number("AESGCM_CHUNK_BYTES", DEFAULT_CHUNK, MIN_CHUNK, MAX_CHUNK);
  threads = number("AESGCM_THREADS", 1, 0, MAX_THREADS);
  if (!threads) threads = 1;
  provider = chosen_provider();
  const char *obstacle = provider->obstacle(settings.bits);
  if (obstacle) fail("%s", obstacle);
}
