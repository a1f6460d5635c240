/* A process's side of taking turns. Include process.h first.
 * The node's relay holds two pipes for each launch. A number on one starts a turn, and its end ends the launch.
 * It is 0 for one round, or else the count of sustained rounds, between which the process does not sleep.
 * A byte on the other says that this process has gone back to sleep. */
#ifndef TURNS_H
#define TURNS_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#define MAX_ROUNDS 3000 /* 1,000 in turns, and 2,000 sustained ones */
#define ROUND_LINE "hpcc-study: round %d\n" /* This stands before each round's output. */

static int turn_starts = -1, turn_ends = -1;
static unsigned short sustained_left; /* with the current round */

int record_is_sustained(void) { return sustained_left > 0; }

static inline int turns_are_asked(void) { return *variable("HPCC_STUDY_TURNS") == '/'; }

/* It fails if the runtime does not show the job's scratch folder. */
static inline int open_turns(void) {
  char name[4096];
  snprintf(name, sizeof name, "%s.start", variable("HPCC_STUDY_TURNS"));
  turn_starts = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  snprintf(name, sizeof name, "%s.end", variable("HPCC_STUDY_TURNS"));
  turn_ends = open(name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  return turn_starts >= 0 && turn_ends >= 0 && !fcntl(turn_starts, F_SETFL, 0);
}

static int running_threads(void) {
  DIR *threads = opendir("/proc/self/task");
  if (!threads) return 0;
  int running = 0;
  for (struct dirent *entry; (entry = readdir(threads));) {
    char text[512];
    snprintf(text, sizeof text, "%s/stat", entry->d_name);
    int file = *entry->d_name == '.' ? -1 : openat(dirfd(threads), text, O_RDONLY);
    if (file < 0) continue;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = 0;
    const char *name_end = strrchr(text, ')');
    running += name_end && !strncmp(name_end, ") R", 3);
  }
  closedir(threads);
  return running;
}

/* Sleep until the next round, unless this turn has more. Returns 0 if there is none. */
static inline int await_turn(void) {
  if (sustained_left && --sustained_left) return 1;
  /* The threads of some BLAS libraries spin for a while after their work. They must not do so in another's turn. */
  for (int tries = 0; tries < 1000 && running_threads() > 1; tries++) usleep(250);
  char byte = 0;
  if (write(turn_ends, &byte, 1) != 1) return 0;
  ssize_t count;
  while ((count = read(turn_starts, &sustained_left, sizeof sustained_left)) < 0 && errno == EINTR) continue;
  return count == sizeof sustained_left;
}

static void print_round_times(FILE *out, const double *seconds, int rounds) {
  fputs("elapsed_s", out);
  for (int i = 0; i < rounds; i++) fprintf(out, "\t%.9g", seconds[i]);
  fputc('\n', out);
}

#endif
