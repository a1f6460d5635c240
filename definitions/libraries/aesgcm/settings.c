/* The settings, from the environment. */
#include "aesgcm.h"

/* With its header and tag, a chunk of this size is still below Open MPI's eager limit for TCP. */
enum { DEFAULT_CHUNK = 63 << 10, MIN_CHUNK = 1 << 10, MAX_CHUNK = 16 << 20 };

Settings settings;

static bool is(const char *name, const char *other, const char *usual) {
  const char *value = getenv(name);
  if (!value || !strcmp(value, usual)) return false;
  if (strcmp(value, other)) fail("%s is '%s'. Set it to %s or %s.", name, value, usual, other);
  return true;
}

static int chunk_bytes(void) {
  const char *value = getenv("AESGCM_CHUNK_BYTES");
  if (!value) return DEFAULT_CHUNK;
  char *end;
  long bytes = strtol(value, &end, 10);
  if (*end || bytes < MIN_CHUNK || bytes > MAX_CHUNK)
    fail("AESGCM_CHUNK_BYTES is '%s'. Set it to a number from %d to %d.", value, MIN_CHUNK, MAX_CHUNK);
  return (int)bytes;
}

void settings_read(void) {
  settings.bits = is("AESGCM_BITS", "128", "256") ? 128 : 256;
  settings.within_node = is("AESGCM_WITHIN_NODE", "encrypt", "plain");
  settings.chunk_bytes = chunk_bytes();
}
