/* Lets every round start from the files that the first one found in the working folder. Include process.h first. */
#ifndef FILES_H
#define FILES_H

#include <ftw.h>
#include <search.h>

struct given_file {
  char *path;
  struct stat state;
  int seen_in; /* the last walk that found it */
};

static void *first_files;
static int walks, may_remove;
static dev_t folders_device;
static char obstacle[PATH_MAX]; /* an entry that is not as it was, and cannot be put back */

static int by_path(const void *first, const void *second) {
  return strcmp(((const struct given_file *)first)->path, ((const struct given_file *)second)->path);
}

static int is_the_suites(const char *path) {
  return !strcmp(path, "./output.log") || !strcmp(path, "./extra.txt") || !strcmp(path, "./launch.txt") ||
         !strcmp(path, "./launch-no-turns.txt") || !strncmp(path, "./launch-process-", 17);
}

static int remember(const char *path, const struct stat *state, int kind, struct FTW *place) {
  (void)kind;
  if (!place->level) folders_device = state->st_dev;
  if (is_the_suites(path)) return 0;
  struct given_file *entry = malloc(sizeof *entry);
  if (!entry) return 1;
  *entry = (struct given_file){strdup(path), *state, 0};
  return !entry->path || !tsearch(entry, &first_files, by_path);
}

static int is_unchanged(const struct stat *old, const struct stat *new) {
  if (old->st_mode != new->st_mode) return 0;
  return S_ISDIR(old->st_mode) || (old->st_size == new->st_size && old->st_mtim.tv_sec == new->st_mtim.tv_sec &&
                                   old->st_mtim.tv_nsec == new->st_mtim.tv_nsec);
}

static void note_obstacle(const char *path) { snprintf(obstacle, sizeof obstacle, "%s", path + strspn(path, "./")); }

static int put_back(const char *path, const struct stat *state, int kind, struct FTW *place) {
  (void)kind, (void)place;
  if (is_the_suites(path)) return 0;
  struct given_file wanted = {.path = (char *)path}, **found = tfind(&wanted, &first_files, by_path);
  if (found) {
    (*found)->seen_in = walks;
    if (is_unchanged(&(*found)->state, state)) return 0;
  } else if (may_remove && state->st_dev == folders_device && !remove(path)) {
    return 0;
  }
  note_obstacle(path);
  return 1;
}

static void note_if_gone(const void *node, VISIT visit, int depth) {
  (void)visit, (void)depth;
  const struct given_file *entry = *(struct given_file *const *)node;
  if (entry->seen_in != walks) note_obstacle(entry->path);
}

/* Fails unless this is the launch's own folder, since files are removed from it. */
static int remember_files(void) {
  return !access("launch.txt", F_OK) && !nftw(".", remember, 16, FTW_PHYS);
}

/* Removes what the last round has added. If that is not enough, it tells the job why, and fails.
 * Among several nodes it removes nothing, since their views of a shared file system can lag behind each other. */
static int restore_files(int is_only_node) {
  may_remove = is_only_node;
  walks++;
  if (!nftw(".", put_back, 16, FTW_PHYS | FTW_DEPTH)) twalk(first_files, note_if_gone);
  if (!*obstacle) return 1;
  FILE *note = fopen("launch-no-turns.txt", "w");
  if (note) {
    fprintf(note, "changes '%.*s', so its rounds would not start from the same files\n", (int)strcspn(obstacle, "\t\n"),
            obstacle);
    fclose(note);
  }
  return 0;
}

#endif
