/* Finds out whether a program's work goes on after the program has ended. Include usage.h first.
 * The timer is a subreaper, so every process that the program leaves becomes its child. */
#ifndef BACKGROUND_H
#define BACKGROUND_H

#define LONGEST_WAIT_S 0.5
#define BUSY_SHARE 0.1 /* of a core */

static double background_seconds; /* how long such processes ran before they ended, over all rounds */
static const char *background_state = "ended"; /* or "idle" or "busy", if some were still there after the wait */

static int has_children(void) {
  pid_t reaped;
  while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0) continue;
  return reaped == 0;
}

/* Make each process that the program leaves our child, and no other.
 * A runtime may have started a helper before it became the timer. A new process then does the timer's work. */
static inline void adopt_orphans(void) {
  pid_t worker = has_children() ? fork() : -1;
  if (worker > 0) {
    int how = 0;
    waitpid(worker, &how, 0);
    _exit(WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how));
  }
  if (worker == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static int descends_from_us(struct relative process) {
  char parent[16];
  while (process.parent > 0 && process.parent != getpid()) {
    snprintf(parent, sizeof parent, "%d", process.parent);
    if (!read_relative(parent, &process)) return 0;
  }
  return process.parent == getpid();
}

static double descendants_cpu_seconds(void) {
  DIR *all = opendir("/proc");
  if (!all) return 0;
  double ticks = 0;
  struct relative process;
  for (struct dirent *entry; (entry = readdir(all));)
    if (atoi(entry->d_name) && read_relative(entry->d_name, &process) && descends_from_us(process)) ticks += process.ticks;
  closedir(all);
  return ticks / sysconf(_SC_CLK_TCK);
}

/* Call it once the program is reaped. Processes that stay, such as an agent, are waited for only once. */
static void await_background(double (*now)(void)) {
  if (!has_children() || strcmp(background_state, "ended")) return;
  double began = now(), half_way = -1;
  while (has_children()) {
    double waited = now() - began;
    /* The second half tells a process that works from one that was only starting. */
    if (half_way < 0 && waited > LONGEST_WAIT_S / 2) half_way = descendants_cpu_seconds();
    if (waited > LONGEST_WAIT_S) {
      background_state = descendants_cpu_seconds() - half_way > BUSY_SHARE * LONGEST_WAIT_S / 2 ? "busy" : "idle";
      return;
    }
    usleep(500);
  }
  background_seconds += now() - began;
}

static void print_background(FILE *out) {
  if (background_seconds > 0 || strcmp(background_state, "ended"))
    fprintf(out, "background\t%s\t%.6f\n", background_state, background_seconds);
}

#endif
