/* The CPU time that a node's processes use in the turns of other launches.
 * Launches start one after another, so a process belongs to the launch that was starting when it appeared.
 * That includes what a daemon starts for it. Kernel threads work only on demand, and are left out. */
#ifndef USAGE_H
#define USAGE_H

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_LAUNCHES = 64, MAX_PID = 1 << 22, NO_LAUNCH = -1, KERNEL_THREAD = 0x00200000 };

#define GRACE_S 0.01          /* for what a launch's helpers do once, such as passing on its output */
#define PASSING_ON_S 0.0005   /* what Slurm and the job's shell may each need to pass a turn on */
#define DAEMONS_SHARE 0.1     /* of a core, beyond their habit, in the turns of every launch */

struct process {
  int pid, parent, launch;
  clockid_t clock;
  double own, children, age; /* seconds; `children` counts those that have ended */
  double habit;              /* the share of a core that it used before the block */
  double excess;
  char name[16];
};

static struct process *processes;
static size_t process_count;
static unsigned char seen[MAX_PID / 8];
static struct { double waited, used, turns, daemons; } usage[MAX_LAUNCHES];
static double last_reading;

static double seconds_on(clockid_t clock) {
  struct timespec time;
  return clock_gettime(clock, &time) ? -1 : time.tv_sec + time.tv_nsec / 1e9;
}

static int read_text(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY);
  ssize_t length = file < 0 ? -1 : read(file, text, size - 1);
  if (file >= 0) close(file);
  text[length > 0 ? length : 0] = 0;
  return length > 0;
}

/* Returns 0 for a kernel thread, or a process that has ended. */
static int read_status(struct process *process) {
  char path[32], text[1024], *first, *last;
  snprintf(path, sizeof path, "/proc/%d/stat", process->pid);
  if (!read_text(path, text, sizeof text) || !(first = strchr(text, '(')) || !(last = strrchr(text, ')'))) return 0;
  unsigned flags;
  double user, system, born, tick = sysconf(_SC_CLK_TCK);
  if (sscanf(last, ") %*c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %lf %lf %*s %*s %*s %*s %lf", &process->parent,
             &flags, &user, &system, &born) != 5)
    return 0;
  snprintf(process->name, sizeof process->name, "%.*s", (int)(last - first - 1), first + 1);
  for (char *letter = process->name; *letter; letter++)
    if (*letter <= ' ' || *letter > '~') *letter = '_';
  process->children = (user + system) / tick;
  process->age = seconds_on(CLOCK_BOOTTIME) - born / tick;
  return !(flags & KERNEL_THREAD);
}

static int launch_of(int pid, int otherwise) {
  for (size_t i = process_count; i-- > 0;)
    if (processes[i].pid == pid && processes[i].launch != NO_LAUNCH) return processes[i].launch;
  return otherwise;
}

/* On a shared node, other users' jobs come and go. They cost every runtime the same. */
static int is_ours_or_roots(DIR *folder, const char *name) {
  struct stat status;
  return !fstatat(dirfd(folder), name, &status, 0) && (status.st_uid == 0 || status.st_uid == getuid());
}

static void find_new_processes(int starting, int before_block) {
  static char last_pid[32];
  char text[128];
  const char *newest = read_text("/proc/loadavg", text, sizeof text) ? strrchr(text, ' ') : NULL;
  if (newest && !before_block && !strcmp(newest, last_pid)) return;
  snprintf(last_pid, sizeof last_pid, "%.30s", newest ? newest : "");

  DIR *folder = opendir("/proc");
  for (struct dirent *entry; folder && (entry = readdir(folder));) {
    struct process new = {.pid = atoi(entry->d_name)};
    if (new.pid <= 0 || new.pid >= MAX_PID || new.pid == getpid() || seen[new.pid / 8] & 1 << new.pid % 8) continue;
    seen[new.pid / 8] |= 1 << new.pid % 8;
    if (!read_status(&new) || clock_getcpuclockid(new.pid, &new.clock)) continue;
    new.launch = launch_of(new.parent, starting);
    if (new.launch == NO_LAUNCH && !is_ours_or_roots(folder, entry->d_name)) continue;
    if (before_block) {
      new.own = seconds_on(new.clock);
      new.habit = (new.own + new.children) / (new.age > 1 ? new.age : 1);
    }
    if (!(processes = realloc(processes, (process_count + 1) * sizeof new))) exit(1);
    processes[process_count++] = new;
  }
  if (folder) closedir(folder);
}

static void begin_usage(void) {
  process_count = 0;
  memset(seen, 0, sizeof seen);
  memset(usage, 0, sizeof usage);
  find_new_processes(NO_LAUNCH, 1);
  last_reading = seconds_on(CLOCK_MONOTONIC);
}

/* Since the last reading, the launch `active` was starting or had its turn, and the rest of `launches` waited.
 * With NO_LAUNCH, it was the gap between two turns, in which nothing counts. */
static void read_usage(int active, int was_starting, int launches) {
  if (active != NO_LAUNCH) find_new_processes(was_starting ? active : NO_LAUNCH, 0);
  double span = seconds_on(CLOCK_MONOTONIC) - last_reading;
  last_reading += span;
  for (int launch = 0; active != NO_LAUNCH && launch < launches; launch++) {
    if (launch != active) usage[launch].waited += span;
    else if (!was_starting) usage[launch].turns += span;
  }
  for (struct process *process = processes; process < processes + process_count; process++) {
    double before = process->own + process->children, own = seconds_on(process->clock);
    if (own <= process->own) continue;
    process->own = own;
    read_status(process);
    if (active == NO_LAUNCH) continue;
    double used = own + process->children - before;
    if (process->launch == NO_LAUNCH) {
      used -= process->habit * span + PASSING_ON_S;
      if (was_starting || used <= 0) continue;
      usage[active].daemons += used;
    } else if (process->launch == active) {
      continue;
    } else {
      usage[process->launch].used += used;
    }
    process->excess += used;
  }
}

static const char *busiest(int launch) {
  const struct process *most = NULL;
  for (const struct process *process = processes; process < processes + process_count; process++)
    if (process->launch == launch && (!most || process->excess > most->excess)) most = process;
  return most ? most->name : "?";
}

/* Prints " LAUNCH PERCENT NAME" if a launch used over `share` of a core while it waited. The launch is -1 for a
 * daemon that was there before, and now works in every turn. A network's daemon works only in its own launch's. */
static void print_busy(int launches, double share) {
  double least = 1e9;
  for (int launch = 0; launch < launches; launch++) {
    if (usage[launch].used > GRACE_S + share * usage[launch].waited) {
      printf(" %d %.0f %s", launch, 100 * usage[launch].used / usage[launch].waited, busiest(launch));
      return;
    }
    double daemons = (usage[launch].daemons - GRACE_S) / (usage[launch].turns + 1e-9);
    if (daemons < least) least = daemons;
  }
  if (launches > 1 && least > DAEMONS_SHARE) printf(" %d %.0f %s", NO_LAUNCH, 100 * least, busiest(NO_LAUNCH));
}

#endif
