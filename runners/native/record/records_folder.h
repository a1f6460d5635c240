/* Where the suite's own records go. The job brings them from the node to the launch's folder once the clock has
 * stopped. Without that folder, or if the runtime hides it, they go to the working folder. */
#ifndef RECORDS_FOLDER_H
#define RECORDS_FOLDER_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The folder on the node, or NULL. */
static inline const char *records_on_node(void) {
  const char *folder = getenv("HPCC_STUDY_RECORDS");
  return folder && *folder == '/' && !access(folder, W_OK | X_OK) ? folder : NULL;
}

/* Writes the path of the record `name` into `path`, and returns that. */
static inline const char *record_path(char path[PATH_MAX], const char *name) {
  snprintf(path, PATH_MAX, "%s/%s", records_on_node() ?: ".", name);
  return path;
}

#endif
