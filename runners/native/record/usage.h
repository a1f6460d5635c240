/* The resources that a process uses while it is timed. Include process.h first.
 * Every reading is taken outside the timed span. */
#ifndef USAGE_H
#define USAGE_H

#include <linux/perf_event.h>
#include <sys/syscall.h>

enum {
  USER, SYSTEM, QUEUE, MINOR_FAULTS, MAJOR_FAULTS, VOLUNTARY, INVOLUNTARY, READ_CHARS, WRITTEN_CHARS, READ_BYTES,
  WRITTEN_BYTES, ENERGY, INSTRUCTIONS, CYCLES, AMOUNTS
};

static const char *const amount_names[AMOUNTS] = {
    "user_s", "system_s", "queue_wait_s", "minor_faults", "major_faults", "voluntary_switches", "involuntary_switches",
    "read_bytes", "written_bytes", "disk_read_bytes", "disk_written_bytes", "energy_j", "instructions", "cycles"};

#define UNKNOWN __builtin_nan("")

static double at_start[AMOUNTS], usage_total[AMOUNTS];
static int usage_rounds;

/* The number after `label` in `text`. */
static double number_after(const char *text, const char *label) {
  const char *found = strstr(text, label);
  unsigned long long number;
  return found && sscanf(found + strlen(label), "%llu", &number) == 1 ? number : UNKNOWN;
}

/* How long the main thread of `process` has been ready to run, and has had no CPU. */
static double queue_wait(const char *process) {
  char name[64], text[128];
  snprintf(name, sizeof name, "/proc/%s/schedstat", process);
  return read_file(name, text, sizeof text) ? number_after(text, " ") / 1e9 : UNKNOWN;
}

/* The first process of a node reads the energy of all its sockets. */
static double energy(void) {
  if (place_on_node()) return 0;
  const char *folder = getenv("HPCC_STUDY_POWERCAP") ? variable("HPCC_STUDY_POWERCAP") : "/sys/class/powercap";
  double joules = UNKNOWN;
  for (int zone = 0;; zone++) {
    char name[PATH_MAX], kind[64], text[64];
    snprintf(name, sizeof name, "%s/intel-rapl:%d/energy_uj", folder, zone);
    if (!read_file(name, text, sizeof text)) return joules;
    snprintf(name, sizeof name, "%s/intel-rapl:%d/name", folder, zone);
    if (read_file(name, kind, sizeof kind) && !strncmp(kind, "package", 7))
      joules = (joules == joules ? joules : 0) + number_after(text, "") / 1e6;
  }
}

/* A counter slows each context switch a little, and some runtimes forbid it. So the site must ask for them. */
static double counter(int which) {
  static int files[2];
  if (!getenv("HPCC_STUDY_COUNTERS")) return UNKNOWN;
  if (!files[which]) {
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE, .size = sizeof event, .inherit = 1};
    event.config = which ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS;
    event.exclude_kernel = event.exclude_hv = 1;
    files[which] = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  }
  uint64_t count;
  return files[which] > 0 && read(files[which], &count, sizeof count) == sizeof count ? count : UNKNOWN;
}

static void add_rusage(double *amounts, int who) {
  struct rusage used;
  getrusage(who, &used);
  amounts[USER] += used.ru_utime.tv_sec + used.ru_utime.tv_usec / 1e6;
  amounts[SYSTEM] += used.ru_stime.tv_sec + used.ru_stime.tv_usec / 1e6;
  amounts[MINOR_FAULTS] += used.ru_minflt, amounts[MAJOR_FAULTS] += used.ru_majflt;
  amounts[VOLUNTARY] += used.ru_nvcsw, amounts[INVOLUNTARY] += used.ru_nivcsw;
}

/* The timer counts only its children. */
static void read_usage(double *amounts, int with_self, double waited) {
  memset(amounts, 0, AMOUNTS * sizeof *amounts);
  if (with_self) add_rusage(amounts, RUSAGE_SELF);
  add_rusage(amounts, RUSAGE_CHILDREN);
  char text[512];
  read_file("/proc/self/io", text, sizeof text);
  amounts[READ_CHARS] = number_after(text, "rchar:"), amounts[WRITTEN_CHARS] = number_after(text, "wchar:");
  amounts[READ_BYTES] = number_after(text, "read_bytes:"), amounts[WRITTEN_BYTES] = number_after(text, "write_bytes:");
  amounts[QUEUE] = waited, amounts[ENERGY] = energy(), amounts[INSTRUCTIONS] = counter(0), amounts[CYCLES] = counter(1);
}

static void start_usage(int with_self, double waited) { read_usage(at_start, with_self, waited); }

/* The first round counts only if it is the only one, as it does for the run time. */
static void stop_usage(int with_self, double waited) {
  double now[AMOUNTS];
  read_usage(now, with_self, waited);
  if (now[ENERGY] < at_start[ENERGY]) now[ENERGY] = UNKNOWN; /* The counter has wrapped around. */
  usage_rounds++;
  for (int i = 0; i < AMOUNTS; i++) usage_total[i] = (usage_rounds > 2 ? usage_total[i] : 0) + now[i] - at_start[i];
}

struct relative {
  int pid, parent;
  unsigned long long ticks, started, pages;
};

static int read_relative(const char *pid, struct relative *process) {
  char name[300], text[1024];
  snprintf(name, sizeof name, "/proc/%s/stat", pid);
  char *last = read_file(name, text, sizeof text) ? strrchr(text, ')') : NULL;
  unsigned long long user, system, children_user, children_system;
  if (!last ||
      sscanf(last, ") %*c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu %llu %llu %llu %*s %*s %*s %*s %llu %*s %llu",
             &process->parent, &user, &system, &children_user, &children_system, &process->started, &process->pages) != 7)
    return 0;
  process->pid = atoi(text), process->ticks = user + system + children_user + children_system;
  return 1;
}

/* The runtime's helpers are the process that the launcher started for this rank and all below it, but for the program.
 * Its id and starting time are in HPCC_STUDY_ROOT. In a namespace of process ids, they cannot be seen. */
static void print_helpers(FILE *out, int program) {
  static struct relative family[256];
  char root[16];
  unsigned long long started, ticks = 0, pages = 0;
  if (sscanf(variable("HPCC_STUDY_ROOT"), "%15s %llu", root, &started) != 2 || !read_relative(root, family) ||
      family->started != started)
    return;
  size_t count = family->pid != program;
  DIR *all = count ? opendir("/proc") : NULL;
  /* The ids are listed in order, so a parent comes before its children unless they have wrapped around. */
  for (struct dirent *entry; all && count < COUNT(family) && (entry = readdir(all));) {
    int pid = atoi(entry->d_name), is_below = 0;
    if (pid <= family->pid || pid == program || !read_relative(entry->d_name, family + count)) continue;
    for (size_t i = 0; i < count; i++) is_below |= family[i].pid == family[count].parent;
    count += is_below;
  }
  if (all) closedir(all);
  for (size_t i = 0; i < count; i++) ticks += family[i].ticks, pages += family[i].pages;
  fprintf(out, "\thelpers=%zu\thelper_cpu_s=%g\thelper_rss_bytes=%llu", count, (double)ticks / sysconf(_SC_CLK_TCK),
          pages * sysconf(_SC_PAGESIZE));
}

/* One line, with the mean of a round. What could not be read is left out. */
static void print_usage(FILE *out, int with_self, int program) {
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  /* getrusage's own peak would be that of the runtime's tool, where that has replaced itself with the program. */
  char text[4096];
  read_file("/proc/self/status", text, sizeof text);
  double own = with_self ? number_after(text, "VmHWM:") : 0;
  fprintf(out, "usage\tmax_rss_bytes=%.0f", 1024 * (own > children.ru_maxrss ? own : children.ru_maxrss));
  for (int i = 0; i < AMOUNTS; i++)
    if (usage_rounds && usage_total[i] == usage_total[i])
      fprintf(out, "\t%s=%.9g", amount_names[i], usage_total[i] / (usage_rounds > 1 ? usage_rounds - 1 : 1));
  print_helpers(out, program);
}

#endif
