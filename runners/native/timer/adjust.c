/* Usage: adjust KEY=VALUE... -- COMMAND...
 * Changes its own variables and settings in the order given, and becomes COMMAND. It runs inside the runtime, whose
 * image may have no tool for that. The keys are those of a runtime file: see config/runtime_process.py. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "adjust_namespaces.h"
#include "secrets.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct named {
  const char *name;
  int number;
};

/* Returns -1 if the list, which ends with an empty entry, has no such name. */
static int number_of(const char *name, const struct named *list) {
  for (; list->name; list++)
    if (!strcmp(list->name, name)) return list->number;
  errno = EINVAL;
  return -1;
}

static int is_true(const char *value) { return !strcmp(value, "true"); }

/* Each of the following returns 0, or sets errno. */

static int unset(char *name) { return unsetenv(name); }

/* The runtime's script has kept the job's value under another name, which every tool passes on. */
static int take_from_job(char *name) {
  char *kept;
  if (asprintf(&kept, "HPCC_STUDY_JOBS_%s", name) < 0) return -1;
  const char *value = getenv(kept);
  return value ? setenv(name, value, 1) || unsetenv(kept) : unsetenv(name);
}

/* `entry` is NAME=ENTRY. The loader also takes spaces between the libraries to preload. */
static int remove_entry(char *entry) {
  const char *name = strsep(&entry, "="), *separators = strcmp(name, "LD_PRELOAD") ? ":" : ": ";
  if (!getenv(name)) return 0;
  char *rest = strdup(getenv(name)), *kept = rest ? calloc(strlen(rest) + 2, 1) : NULL;
  if (!kept) return -1;
  for (char *each; (each = strsep(&rest, separators));)
    if (strcmp(each, entry)) strcat(strcat(kept, ":"), each);
  return *kept ? setenv(name, kept + 1, 1) : unsetenv(name);
}

static int prepend_entries(char *entries) {
  const char *name = strsep(&entries, "="), *old = getenv(name);
  if (old && *old && asprintf(&entries, "%s:%s", entries, old) < 0) return -1;
  return setenv(name, entries, 1);
}

static rlim_t amount(const char *text) { return strcmp(text, "unlimited") ? strtoull(text, NULL, 10) : RLIM_INFINITY; }

/* `text` is NAME=SOFT or NAME=SOFT:HARD. */
static int set_limit(char *text) {
  static const struct named resources[] = {
      {"as", RLIMIT_AS}, {"cpu", RLIMIT_CPU}, {"data", RLIMIT_DATA}, {"fsize", RLIMIT_FSIZE},
      {"memlock", RLIMIT_MEMLOCK}, {"msgqueue", RLIMIT_MSGQUEUE}, {"nice", RLIMIT_NICE}, {"nofile", RLIMIT_NOFILE},
      {"nproc", RLIMIT_NPROC}, {"rss", RLIMIT_RSS}, {"rtprio", RLIMIT_RTPRIO}, {"rttime", RLIMIT_RTTIME},
      {"sigpending", RLIMIT_SIGPENDING}, {"stack", RLIMIT_STACK}, {0}};
  int resource = number_of(strsep(&text, "="), resources);
  struct rlimit limit;
  if (resource < 0 || getrlimit(resource, &limit)) return -1;
  limit.rlim_cur = amount(strsep(&text, ":"));
  if (text) limit.rlim_max = amount(text);
  return setrlimit(resource, &limit);
}

static int set_nice(char *value) { return setpriority(PRIO_PROCESS, 0, atoi(value)); }

static int set_scheduler(char *name) {
  static const struct named policies[] = {{"other", SCHED_OTHER}, {"batch", SCHED_BATCH}, {"idle", SCHED_IDLE}, {0}};
  return sched_setscheduler(0, number_of(name, policies), &(struct sched_param){0});
}

static int set_io_priority(char *level) {
  enum { OF_PROCESS = 1, CLASS_SHIFT = 13 };
  static const struct named classes[] = {{"none", 0}, {"best-effort", 2}, {"idle", 3}, {0}};
  int class = number_of(strsep(&level, ":"), classes);
  return class < 0 || syscall(SYS_ioprio_set, OF_PROCESS, 0, class << CLASS_SHIFT | (level ? atoi(level) : 0));
}

static int set_timer_slack(char *value) { return prctl(PR_SET_TIMERSLACK, strtoul(value, NULL, 10), 0, 0, 0); }

static int set_cpus(char *list) {
  cpu_set_t mask[16] = {0};
  for (char *last; (last = strsep(&list, ","));) {
    int first = atoi(strsep(&last, "-"));
    for (int cpu = first; cpu <= (last ? atoi(last) : first); cpu++) CPU_SET_S(cpu, sizeof mask, mask);
  }
  return sched_setaffinity(0, sizeof mask, mask);
}

static int set_memory_policy(char *name) {
  enum { INTERLEAVE = 3, ALLOWED_NODES = 4, MOST_NODES = 1024 };
  static const struct named policies[] = {{"default", 0}, {"interleave", INTERLEAVE}, {"local", 4}, {0}};
  unsigned long nodes[MOST_NODES / (8 * sizeof(long))] = {0};
  int policy = number_of(name, policies);
  if (policy == INTERLEAVE && syscall(SYS_get_mempolicy, NULL, nodes, MOST_NODES, NULL, ALLOWED_NODES)) return -1;
  return syscall(SYS_set_mempolicy, policy, nodes, MOST_NODES);
}

static int set_huge_pages(char *value) { return prctl(PR_SET_THP_DISABLE, !is_true(value), 0, 0, 0); }

static int set_personality(char *value) { return personality(strtoul(value, NULL, 10)) < 0; }

static int set_umask(char *value) {
  umask(strtol(value, NULL, 8));
  return 0;
}

static int set_oom_score(char *value) { return write_text("/proc/self/oom_score_adj", value); }

/* The numbers are those of linux/prctl.h, which older headers lack. */
static int mitigate(int weakness, const char *value) {
  enum { SET_SPECULATION = 53, SPECULATE = 2, DO_NOT_SPECULATE = 4 };
  return prctl(SET_SPECULATION, weakness, is_true(value) ? DO_NOT_SPECULATE : SPECULATE, 0, 0);
}

static int mitigate_store_bypass(char *value) { return mitigate(0, value); }

static int mitigate_indirect_branch(char *value) { return mitigate(1, value); }

static int add_filter(char *value) {
  enum { KEEP_SPECULATING = 4 };
  struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  struct sock_fprog filter = {1, &allow};
  if (!is_true(value)) return 0;
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, KEEP_SPECULATING, &filter);
}

static int set_own_ids(char *value) { return is_true(value) && take_outer_ids(); }

static int set_namespaces(char *list) {
  static const struct named kinds[] = {
      {"user", CLONE_NEWUSER}, {"mnt", CLONE_NEWNS}, {"ipc", CLONE_NEWIPC}, {"uts", CLONE_NEWUTS}, {"net", CLONE_NEWNET},
      {"pid", CLONE_NEWPID}, {"cgroup", CLONE_NEWCGROUP}, {"time", CLONE_NEWTIME}, {0}};
  int flags = 0;
  for (char *name; (name = strsep(&list, ","));) flags |= number_of(name, kinds);
  return flags < 0 || enter_namespaces(flags);
}

static int set_shm_size(char *bytes) {
  char options[64];
  snprintf(options, sizeof options, "size=%s,mode=1777", bytes);
  return enter_namespaces(CLONE_NEWNS) || mount("shm", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, options);
}

/* Leaves a child that kills this process once the lock on the file is free. The child ends with this process too,
 * since a tool may wait for all that has run in its container. */
static int tether(char *file) {
  pid_t rank = getpid();
  int lock = open(file, O_RDONLY | O_CLOEXEC);
  pid_t watcher = lock < 0 ? -1 : fork();
  if (watcher) return watcher < 0 || close(lock);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != rank) _exit(0);
  for (int inherited = 0; inherited < lock; inherited++) close(inherited);
  if (!flock(lock, LOCK_EX)) kill(rank, SIGKILL);
  _exit(0);
}

static int carry_out(char *setting) {
  static const struct {
    const char *key;
    int (*change)(char *value);
  } changes[] = {
      {"tether", tether},
      {"unset", unset},
      {"env_from_job", take_from_job},
      {"env_remove", remove_entry},
      {"env_prepend", prepend_entries},
      {"limits", set_limit},
      {"nice", set_nice},
      {"scheduler", set_scheduler},
      {"io_priority", set_io_priority},
      {"timer_slack", set_timer_slack},
      {"cpus", set_cpus},
      {"memory_policy", set_memory_policy},
      {"huge_pages", set_huge_pages},
      {"personality", set_personality},
      {"umask", set_umask},
      {"oom_score", set_oom_score},
      {"store_bypass_mitigation", mitigate_store_bypass},
      {"indirect_branch_mitigation", mitigate_indirect_branch},
      {"seccomp", add_filter},
      {"own_ids", set_own_ids},
      {"namespaces", set_namespaces},
      {"shm_size", set_shm_size},
  };
  const char *key = strsep(&setting, "=");
  for (size_t i = 0; setting && i < COUNT(changes); i++)
    if (!strcmp(changes[i].key, key)) return changes[i].change(setting);
  errno = EINVAL;
  return -1;
}

int main(int argc, char **argv) {
  int end = 1;
  while (end < argc && strcmp(argv[end], "--")) end++;
  if (end + 1 >= argc) {
    fputs("Usage: adjust KEY=VALUE... -- COMMAND...\n", stderr);
    return 2;
  }
  for (int i = 1; i < end; i++) {
    char *setting[] = {strdup(argv[i]), NULL}; /* A copy is cut up, so that a message can show the whole. */
    fill_words(setting, INSIDE_MARK);
    if (!*setting || carry_out(*setting)) {
      fprintf(stderr, "hpcc-study: the runtime's setting %s cannot be made: %s\n", argv[i], strerror(errno));
      return 125;
    }
  }
  execvp(argv[end + 1], argv + end + 1);
  perror(argv[end + 1]);
  return 127;
}
