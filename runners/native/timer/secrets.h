/* Puts a study's secrets in place of their marks. Define _GNU_SOURCE before including this. */
#ifndef SECRETS_H
#define SECRETS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* node/secrets.sh gives the second form to the marks that must pass the runtime's command line unfilled. */
#define MARK "%secret:"
#define INSIDE_MARK "%secret-inside:"

static struct secret {
  char *name, *value;
} *secrets;
static size_t secret_count;

/* The file holds names and values in turn, each ended by a NUL. */
static void read_secrets(FILE *file) {
  for (;;) {
    struct secret next = {0};
    size_t name_room = 0, value_room = 0;
    if (getdelim(&next.name, &name_room, 0, file) < 0 || getdelim(&next.value, &value_room, 0, file) < 0) return;
    if (!(secrets = realloc(secrets, (secret_count + 1) * sizeof *secrets))) exit(1);
    secrets[secret_count++] = next;
  }
}

static void read_this_nodes_secrets(void) {
  char *path;
  const char *folder = getenv("HPCC_STUDY_TMP");
  FILE *file = folder && asprintf(&path, "%s/secrets", folder) >= 0 ? fopen(path, "re") : NULL;
  if (!file) {
    fputs("hpcc-study: the study's secrets cannot be read in this runtime; its command needs {mounts}\n", stderr);
    exit(1);
  }
  read_secrets(file);
  fclose(file);
}

/* Returns the text with each mark that begins with `opening` replaced. A value is never searched for marks. */
static char *with_secrets(char *text, const char *opening) {
  for (size_t done = 0;;) {
    char *start = strstr(text + done, opening);
    if (!start) return text;
    if (!secrets) read_this_nodes_secrets();
    char *name = start + strlen(opening);
    size_t length = strcspn(name, "%"), before = start - text;
    done = name - text;
    for (size_t i = 0; i < secret_count && length && name[length]; i++) {
      if (strlen(secrets[i].name) != length || strncmp(secrets[i].name, name, length)) continue;
      if (asprintf(&text, "%.*s%s%s", (int)before, text, secrets[i].value, name + length + 1) < 0) exit(1);
      done = before + strlen(secrets[i].value);
      break;
    }
  }
}

/* The words are replaced by new ones, so this process's own command line keeps the marks. */
static void fill_words(char **words, const char *opening) {
  for (; *words; words++) *words = with_secrets(*words, opening);
}

#endif
