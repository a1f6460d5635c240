/* Usage: relay FOLDER, as one process on each node, for as long as the job lasts.
 * Wakes the node's processes of one launch at a time. The job sends commands on standard input:
 *   block NUMBER PPN PERMILLE   a block begins; a waiting launch may use so many thousandths of a core
 *   open LAUNCH                 the launch is about to start; the answer is: opened NUMBER LAUNCH
 *   turn LAUNCH ROUNDS          it runs so many sustained rounds, or with 0 one ordinary round
 *   close LAUNCH                it ends
 *   quit
 * Once all of a launch's processes here have gone to sleep: asleep NUMBER LAUNCH [BUSY_LAUNCH PERCENT NAME] */
#define _GNU_SOURCE
#include <poll.h>

#include "../record/turn_pipes.h"
#include "usage.h"

static const char *folder;
static int block, ppn, permille, launches, active = NO_LAUNCH, starting;
static struct { int starts[2], ends, asleep, wakes; } pipes[MAX_LAUNCHES];

static void fail(const char *what) {
  perror(what);
  exit(1);
}

/* The pipe is open for reading and writing, so that neither side blocks while it opens it. */
static int new_pipe(int launch, const char *kind) {
  char name[4096];
  snprintf(name, sizeof name, "%s/turns-%d.%s", folder, launch, kind);
  unlink(name);
  int file = mkfifo(name, 0600) ? -1 : open(name, O_RDWR);
  if (file < 0) fail(name);
  return file;
}

static void close_launch(int launch) {
  for (int i = 0; i < 2; i++) {
    if (pipes[launch].starts[i]) close(pipes[launch].starts[i]);
    pipes[launch].starts[i] = 0;
  }
}

static void wake(int launch, int rounds) {
  const char *nodes = getenv("HPCC_STUDY_NODES") ?: getenv("SLURM_JOB_NUM_NODES");
  struct wake_up for_each[ppn];
  for (int process = 0; process < ppn; process++) for_each[process] = (struct wake_up){rounds, nodes && atoi(nodes) > 1};
  pipes[launch].asleep = 0;
  if (write(pipes[launch].starts[pipes[launch].wakes++ % 2], for_each, sizeof for_each) != (ssize_t)sizeof for_each) fail("relay");
}

static void make_active(int launch, int is_starting) {
  read_usage(NO_LAUNCH, 0, launches);
  active = launch;
  starting = is_starting;
  pipes[launch].asleep = 0;
}

static void obey(const char *line) {
  int launch;
  unsigned short rounds;
  if (sscanf(line, "block %d %d %d", &block, &ppn, &permille) == 3) {
    while (launches) {
      close_launch(--launches);
      close(pipes[launches].ends);
    }
    active = NO_LAUNCH;
    begin_usage();
  } else if (sscanf(line, "open %d", &launch) == 1 && launch == launches && launch < MAX_LAUNCHES) {
    make_active(launch, 1);
    pipes[launch].starts[0] = new_pipe(launch, "start0");
    pipes[launch].starts[1] = new_pipe(launch, "start1");
    pipes[launch].wakes = 0;
    pipes[launch].ends = new_pipe(launch, "end");
    printf("opened %d %d\n", block, launches++);
  } else if (sscanf(line, "turn %d %hu", &launch, &rounds) == 2 && launch >= 0 && launch < launches) {
    make_active(launch, 0);
    wake(launch, rounds);
  } else if (sscanf(line, "close %d", &launch) == 1 && launch >= 0 && launch < launches) {
    close_launch(launch);
    active = NO_LAUNCH;
  }
}

static void count_sleepers(void) {
  char bytes[4096];
  ssize_t count = read(pipes[active].ends, bytes, sizeof bytes);
  if (count <= 0 || (pipes[active].asleep += count) != ppn) return;
  if (*bytes == AT_BARRIER) {
    wake(active, 0);
    return;
  }
  read_usage(active, starting, launches);
  printf("asleep %d %d", block, active);
  print_busy(launches, permille / 1000.0);
  putchar('\n');
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("Usage: relay FOLDER\n", stderr);
    return 2;
  }
  folder = argv[1];
  setvbuf(stdout, NULL, _IOLBF, 0);
  setvbuf(stdin, NULL, _IONBF, 0); /* poll cannot see a line that is waiting in a buffer. */
  for (char line[128];;) {
    struct pollfd files[] = {{0, POLLIN, 0}, {active == NO_LAUNCH ? -1 : pipes[active].ends, POLLIN, 0}};
    if (poll(files, 2, -1) < 0) continue;
    if (files[1].revents) count_sleepers();
    if (!files[0].revents) continue;
    if (!fgets(line, sizeof line, stdin) || !strcmp(line, "quit\n")) return 0;
    obey(line);
  }
}
