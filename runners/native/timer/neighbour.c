/* Usage: neighbour, started once for each rank of a launch.
 * Prints whether this rank can read the memory of the next one on its node, as MPI's single-copy transfers do.
 * It needs no MPI, so it runs in any image. The ranks meet through files in the job's scratch folder. */
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { WAIT_MS = 20000 };

struct secret {
  long pid, address, value;
};

static int number(const char *variable) { return getenv(variable) ? atoi(getenv(variable)) : 0; }

static void name_file(char *name, const char *kind, int place) {
  const char *folder = getenv("HPCC_STUDY_TMP");
  snprintf(name, PATH_MAX, "%s/neighbour-%d-%s-%d", folder ? folder : ".", number("HPCC_STUDY_STEP"), kind, place);
}

static int post(const char *kind, int place, const struct secret *secret) {
  char name[PATH_MAX];
  name_file(name, kind, place);
  FILE *file = fopen(name, "w");
  if (!file) return 0;
  fwrite(secret, sizeof *secret, 1, file);
  return fclose(file) == 0;
}

static int await(const char *kind, int place, struct secret *secret) {
  char name[PATH_MAX];
  name_file(name, kind, place);
  for (int waited = 0; waited < WAIT_MS; waited += 5, usleep(5000)) {
    FILE *file = fopen(name, "r");
    if (!file) continue;
    size_t count = fread(secret, sizeof *secret, 1, file);
    fclose(file);
    if (count) return 1;
  }
  return 0;
}

int main(void) {
  int ppn = number("HPCC_STUDY_PPN") > 0 ? number("HPCC_STUDY_PPN") : 1, place = number("HPCC_STUDY_RANK") % ppn;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0); /* as Open MPI does under Yama */

  static struct secret mine, theirs;
  mine = (struct secret){getpid(), (long)&mine.value, 0x5ca1ab1e + place};
  int can_read = 0;
  if (post("ready", place, &mine) && await("ready", (place + 1) % ppn, &theirs)) {
    long seen = 0;
    struct iovec here = {&seen, sizeof seen}, there = {(void *)theirs.address, sizeof seen};
    can_read = process_vm_readv(theirs.pid, &here, 1, &there, 1, 0) > 0 && seen == theirs.value;
    /* The rank before this one must have had its try. */
    if (post("done", place, &mine)) await("done", (place + ppn - 1) % ppn, &theirs);
  }
  printf("probe: neighbour=%s\n", can_read ? "yes" : "no");
  return 0;
}
