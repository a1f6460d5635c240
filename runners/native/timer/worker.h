/* Records the program that did rank 0's work. Include describe.h and executable.h first. */
#ifndef WORKER_H
#define WORKER_H

#include "watch.h"

#define FEWEST_LOOKS 3  /* With fewer, the watch may have seen only a wrapper. */
#define LEAST_SHARE 0.1 /* of the busiest program's work, for another to be listed */

static int is_watching, has_begun;
static char name_if_alone[32]; /* what the started process was called when it ended, if it had no child */

static int is_rank_0(void) { return !strcmp(variable("HPCC_STUDY_RANK"), "0"); }

/* Call it before the clock starts. Only the first round is watched, and only in a launch that the job wants
 * described. An MPI program is always watched until its library shows, since a static one has no other record. */
static inline void start_watching(void) {
  int is_wanted = description_is_asked() || getenv("HPCC_STUDY_RECORDER");
  if (is_rank_0() && is_wanted && !has_begun) is_watching = begin_watch();
  has_begun = 1;
}

/* Call it after the clock has stopped, and before `child` is reaped. */
static inline void stop_watching(int child) {
  if (is_watching) end_watch();
  is_watching = 0;
  if (!is_rank_0()) return;
  char text[1024];
  read_file(file_of(child, "stat"), text, sizeof text);
  const char *first = strchr(text, '('), *last = strrchr(text, ')');
  unsigned long childrens_faults;
  *name_if_alone = 0;
  if (first && last && sscanf(last, ") %*c %*s %*s %*s %*s %*s %*s %*s %lu", &childrens_faults) == 1 && !childrens_faults)
    snprintf(name_if_alone, sizeof name_if_alone, "%.*s", (int)(last - first - 1), first + 1);
}

/* A path to a file that this process holds open. It holds until the next call. */
static const char *path_of(int file) {
  static char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  return path;
}

static void print_name(FILE *out, const struct worker *worker) {
  const char *name = worker->script ? worker->script_path : worker->path;
  fprintf(out, "%.*s", (int)strcspn(name, "\t\n"), name);
}

static int by_work(const void *first, const void *second) {
  double difference = ((const struct worker *)first)->work - ((const struct worker *)second)->work;
  return (difference < 0) - (difference > 0);
}

/* Puts the programs that did the work first in `workers`, the busiest before all, and returns their number. */
static int sort_workers(void) {
  qsort(workers, worker_count, sizeof *workers, by_work);
  int count = 0;
  while (count < worker_count && workers[count].work >= LEAST_SHARE * workers->work) count++;
  return workers->looks >= FEWEST_LOOKS ? count : 0;
}

/* Whether the started file is an executable that neither became another program nor started one. */
static int worked_alone(const char *program) {
  size_t size;
  const char *slash = strrchr(program, '/');
  return *name_if_alone && !strncmp(name_if_alone, slash ? slash + 1 : program, 15) && map_executable(program, &size);
}

/* A list such as `environ`. It is this process's own if the worker's could not be read. */
static char **variables_of(const struct worker *worker) {
  char **list = worker->variables.bytes ? calloc(worker->variables.size + 1, sizeof *list) : NULL;
  if (!list) return environ;
  char *entry = worker->variables.bytes, *end = entry + worker->variables.size;
  for (int count = 0; entry < end; entry += strlen(entry) + 1) list[count++] = entry;
  return list;
}

/* A library that came in the second half of a program's life is `late`: another launch may have loaded it unseen. */
static void describe_worker(FILE *out, const struct worker *worker) {
  fputs("worker\t", out);
  print_name(out, worker);
  fputc('\n', out);
  double middle = (worker->first_seen + worker->last_seen) / 2;
  for (int i = 0; i < worker->library_count; i++) {
    const struct library *library = &worker->libraries[i];
    fprintf(out, "loads\t%s\t%s\n", library->path, library->first_seen > middle ? "late" : "early");
    describe_file(out, library->path);
  }
}

static void print_watched(FILE *out, int count) {
  uint64_t hashes[MOST_WORKERS];
  for (int i = 0; i < count; i++) hashes[i] = hash_program(path_of(workers[i].executable), workers[i].script);
  print_hash(out, *hashes);
  fputs("workers", out);
  for (int i = 0; i < count; i++) {
    if (!hashes[i]) continue;
    fprintf(out, "\t%016" PRIx64 " ", hashes[i]);
    print_name(out, &workers[i]);
  }
  fputc('\n', out);
  if (watch.has_mpi && has_static_mpi(path_of(workers->executable))) fputs("static_mpi\tyes\n", out);

  char **own = environ, **variables = variables_of(workers);
  FILE *description = begin_description(path_of(workers->executable), variables);
  if (description) {
    fwrite(workers->state.bytes, 1, workers->state.size, description);
    for (int i = 0; i < count; i++) describe_worker(description, &workers[i]);
    fclose(description);
  }
  environ = variables;
  print_settings(out);
  environ = own;
}

/* The program was not watched, or ended too soon to be seen. A wrapper's file must not stand in for it. */
static void print_unwatched(FILE *out, const char *program) {
  int is_known = worked_alone(program);
  if (is_known) print_hash(out, hash_program(program, NULL));
  if (getenv("HPCC_STUDY_RECORDER") && has_static_mpi(program)) fputs("static_mpi\tyes\n", out);
  FILE *description = describe_process(program);
  if (description) {
    if (is_known)
      describe_libraries(description, program);
    else
      fputs("worker\t?\n", description);
    fclose(description);
  }
  print_settings(out);
}

/* Prints the record's lines about the program, and writes the description if the job asks for one.
 * `program` is the file that the timer started. */
static inline void print_worker(FILE *out, const char *program) {
  if (!is_rank_0()) {
    print_settings(out);
    return;
  }
  print_program(out, program);
  int count = sort_workers();
  if (count)
    print_watched(out, count);
  else
    print_unwatched(out, program);
}

#endif
