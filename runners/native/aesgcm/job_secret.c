/* Reads the secret that all ranks of a job share, and that nobody on the network knows. */
#include "aesgcm.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>

enum { MIN_BYTES = 32, MAX_BYTES = 1 << 20 };

/* A variable that is set but empty names no file, and aborts: a script's slip must not switch the check off. */
JobSecret job_secret_read(void) {
  const char *variable = getenv("AESGCM_SECRET_FILE") ? "AESGCM_SECRET_FILE" : "HPCC_STUDY_SECRET_FILE";
  const char *path = getenv(variable);
  if (!path) return (JobSecret){0};

  JobSecret secret = {.bytes = allocate(MAX_BYTES + 1)};
  FILE *file = fopen(path, "rb");
  if (file) {
    setbuf(file, NULL); /* so that no copy stays behind */
    secret.size = fread(secret.bytes, 1, MAX_BYTES + 1, file);
  }
  if (!file || ferror(file)) fail("%s names '%s', which cannot be read: %s", variable, path, strerror(errno));
  fclose(file);
  if (secret.size < MIN_BYTES)
    fail("%s names '%s', which holds %zu bytes. A secret needs at least %d.", variable, path, secret.size, MIN_BYTES);
  if (secret.size > MAX_BYTES) fail("%s names '%s', which holds more than %d bytes.", variable, path, MAX_BYTES);
  return secret;
}

void job_secret_forget(JobSecret *secret) {
  if (secret->bytes) OPENSSL_cleanse(secret->bytes, secret->size);
  free(secret->bytes);
}
