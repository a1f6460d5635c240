/* Usage: secrets outside COMMAND...   run a runtime's command, with the secrets of its own words
 *        secrets inside COMMAND...    run a command in the runtime, with the secrets of its variables
 *        secrets mask PATH...         overwrite with * the values on standard input, in these files and folders */
#define _GNU_SOURCE
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "secrets.h"

#define LARGEST_FILE (256L << 20) /* A job lets no output grow larger. */

/* A short word or number may also be a part of a result, which must stay as it is. */
static int is_distinctive(const char *value) {
  size_t length = strlen(value);
  int is_plain = strspn(value, "abcdefghijklmnopqrstuvwxyz") == length || strspn(value, "0123456789") == length;
  return length >= (is_plain ? 12u : 6u);
}

/* A file keeps its size and its inode, so that a process may still be appending to it. */
static int mask_file(const char *path, const struct stat *status, int kind, struct FTW *place) {
  size_t size = status->st_size;
  if (kind != FTW_F || !S_ISREG(status->st_mode) || !size || status->st_size > LARGEST_FILE) return 0;
  if (status->st_nlink > 1) return 0; /* It is also a file of the user's, elsewhere. */
  if (!strcmp(path + place->base, "launch-spec.json")) return 0;
  FILE *file = fopen(path, "r+e");
  char *bytes = file ? malloc(size) : NULL;
  char *end = bytes ? bytes + fread(bytes, 1, size, file) : NULL;
  for (size_t i = 0; bytes && i < secret_count; i++) {
    size_t length = strlen(secrets[i].value);
    if (!is_distinctive(secrets[i].value)) continue;
    for (char *at = bytes; (at = memmem(at, end - at, secrets[i].value, length)); at += length) {
      memset(at, '*', length);
      if (pwrite(fileno(file), at, length, at - bytes) < 0) perror(path);
    }
  }
  free(bytes);
  if (file) fclose(file);
  return 0;
}

static int longest_first(const void *first, const void *second) {
  return (int)strlen(((const struct secret *)second)->value) - (int)strlen(((const struct secret *)first)->value);
}

static int mask(char **paths) {
  read_secrets(stdin);
  if (secrets) qsort(secrets, secret_count, sizeof *secrets, longest_first); /* One may be a part of another. */
  for (; *paths; paths++) nftw(*paths, mask_file, 16, FTW_PHYS);
  return 0;
}

int main(int argc, char **argv) {
  const char *verb = argc > 1 ? argv[1] : "";
  if (!strcmp(verb, "mask")) return mask(argv + 2);
  if (argc > 2 && !strcmp(verb, "outside")) {
    fill_words(argv + 2, MARK);
  } else if (argc > 2 && !strcmp(verb, "inside")) {
    for (char **entry = environ; *entry; entry++)
      if (strncmp(*entry, "HPCC_STUDY_", strlen("HPCC_STUDY_"))) *entry = with_secrets(*entry, INSIDE_MARK);
  } else {
    fputs("Usage: secrets outside|inside COMMAND..., or secrets mask PATH...\n", stderr);
    return 2;
  }
  execvp(argv[2], argv + 2);
  perror(argv[2]);
  return 127;
}
