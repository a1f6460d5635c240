/* Usage: guest shell FOLDER ARGUMENT...   run the host's bash from FOLDER, which also holds its loader and libraries
 *        guest back COMMAND...            give COMMAND the variables that were kept from that bash
 * A plug-in of the launcher starts a rank inside its image, which may have no bash for node/rank.sh. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ASIDE "HPCC_STUDY_ASIDE_"

static int starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

/* With these, the host's C library would load the image's libraries or locales. */
static int is_the_images(const char *entry) {
  return starts_with(entry, "LD_PRELOAD=") || starts_with(entry, "LD_AUDIT=") || starts_with(entry, "LANG=") ||
         starts_with(entry, "LC_");
}

static int run_shell(char **words) {
  char *folder = words[2], *loader, *bash, root[64];
  for (char **entry = environ; *entry; entry++)
    if (is_the_images(*entry) && asprintf(entry, ASIDE "%s", *entry) < 0) return 1;
  struct stat about = {0};
  stat("/", &about);
  snprintf(root, sizeof root, "%llu:%llu", (unsigned long long)about.st_dev, (unsigned long long)about.st_ino);
  setenv("HPCC_STUDY_OWN_ROOT", root, 1);

  size_t count = 0;
  while (words[3 + count]) count++;
  if (asprintf(&loader, "%s/loader", folder) < 0 || asprintf(&bash, "%s/bash", folder) < 0) return 1;
  /* With -p, it reads no file that the image names in BASH_ENV. */
  char *start[] = {loader, "--library-path", folder, bash, "-p"};
  char **command = calloc(sizeof start / sizeof *start + count + 1, sizeof *command);
  if (!command) return 1;
  memcpy(mempcpy(command, start, sizeof start), words + 3, count * sizeof *words);
  execv(loader, command);
  perror(loader);
  return 127;
}

/* A value that the shell has set since takes precedence. */
static int give_back(char **command) {
  char **kept = environ;
  for (char **entry = environ; *entry; entry++) {
    if (starts_with(*entry, ASIDE)) {
      char *own = *entry + strlen(ASIDE), *name = strndup(own, strcspn(own, "="));
      if (name && !getenv(name)) *kept++ = own;
    } else {
      *kept++ = *entry;
    }
  }
  *kept = NULL;
  execvp(*command, command);
  perror(*command);
  return 127;
}

int main(int argc, char **argv) {
  if (argc > 3 && !strcmp(argv[1], "shell")) return run_shell(argv);
  if (argc > 2 && !strcmp(argv[1], "back")) return give_back(argv + 2);
  fputs("Usage: guest shell FOLDER ARGUMENT..., or guest back COMMAND...\n", stderr);
  return 2;
}
