/* What any process can record of itself, with or without MPI. Define _GNU_SOURCE before including this. */
#ifndef PROCESS_H
#define PROCESS_H

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_CPUS 8192
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

extern char **environ;

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : "?";
}

static inline int processes_a_node(void) {
  int ppn = atoi(variable("HPCC_STUDY_PPN"));
  return ppn > 0 ? ppn : 1;
}

/* This process's number among those of its node, from 0. */
static inline int place_on_node(void) { return atoi(variable("HPCC_STUDY_RANK")) % processes_a_node(); }

/* For the kernel's small files. `text` is empty if the file cannot be read. */
static int read_file(const char *path, char *text, size_t room) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, room - 1);
  if (file >= 0) close(file);
  text[length > 0 ? length : 0] = 0;
  return length > 0;
}

/* The node, its name as this process sees it, the planned CPUs and the real ones, separated by tabs. */
static void print_place(FILE *out, cpu_mask cpus) {
  char host[256] = {0};
  gethostname(host, sizeof host - 1);
  fprintf(out, "%s\t%s\t%s\t", variable("HPCC_STUDY_NODE"), host, variable("HPCC_STUDY_CPUS"));
  const char *separator = "";
  for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
    if (!CPU_ISSET_S(cpu, sizeof(cpu_mask), cpus)) continue;
    int first = cpu;
    while (CPU_ISSET_S(cpu + 1, sizeof(cpu_mask), cpus)) cpu++;
    fprintf(out, first == cpu ? "%s%d" : "%s%d-%d", separator, first, cpu);
    separator = ",";
  }
}

/* Counts the files in `folder` that are named `prefix` and a number, and that this process may use. */
static int usable_devices(const char *folder, const char *prefix) {
  DIR *entries = opendir(folder);
  if (!entries) return 0;
  int count = 0;
  size_t length = strlen(prefix);
  for (struct dirent *entry; (entry = readdir(entries));)
    count += !strncmp(entry->d_name, prefix, length) && entry->d_name[length] >= '0' && entry->d_name[length] <= '9' &&
             !faccessat(dirfd(entries), entry->d_name, R_OK | W_OK, 0);
  closedir(entries);
  return count;
}

/* Where the site asks for GPUs, a rank's line ends with those that it may open, and the list that narrows them. */
static void print_gpus(FILE *out) {
  const char *vendor = variable("HPCC_STUDY_GPUS");
  if (*vendor == '?') return;
  int is_amd = !strcmp(vendor, "amd");
  const char *list = getenv(is_amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
  list = list ? list : "all";
  fprintf(out, "\t%d\t%.*s", is_amd ? usable_devices("/dev/dri", "renderD") : usable_devices("/dev", "nvidia"),
          (int)strcspn(list, "\t\n"), list);
}

/* Whether something is mounted over the file, or over a folder on its path other than the root. */
static inline int is_covered(const char *path, const char *mounts) {
  char mark[PATH_MAX + 2];
  for (size_t end = 1; end <= strlen(path); end++) {
    if (path[end] && path[end] != '/') continue;
    snprintf(mark, sizeof mark, " %.*s ", (int)end, path);
    if (strstr(mounts, mark)) return 1;
  }
  return 0;
}

/* Prints the file's size and the FNV-1a hash of its first 4 KiB, as model/inside.py does. "-" is no file. */
static inline void print_stamp(FILE *out, const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) {
    fputc('-', out);
    return;
  }
  unsigned char head[4096];
  ssize_t length = read(file, head, sizeof head);
  uint32_t hash = UINT32_C(2166136261);
  for (ssize_t i = 0; i < length; i++) hash = (hash ^ head[i]) * UINT32_C(16777619);
  fprintf(out, "%lld:%08" PRIx32, (long long)lseek(file, 0, SEEK_END), hash);
  close(file);
}

/* Prints the line that shows where this process runs: the node's root folder, its own, and a stamp of each file
 * that the job names to tell the image by. A "+" follows the stamp of a file that is under a mount. */
static inline void print_root(FILE *out) {
  struct stat root = {0};
  syscall(SYS_newfstatat, AT_FDCWD, "/", &root, 0); /* Old C libraries have no function `stat`. */
  fprintf(out, "root\t%s\t%llu:%llu", variable("HPCC_STUDY_NODE_ROOT"), (unsigned long long)root.st_dev,
          (unsigned long long)root.st_ino);
  const char *named = variable("HPCC_STUDY_WITNESSES");
  char *paths = *named == '/' ? strdup(named) : NULL, *mounts = NULL;
  FILE *table = paths ? fopen("/proc/self/mounts", "re") : NULL;
  size_t room = 0;
  int has_mounts = table && getdelim(&mounts, &room, 0, table) > 0;
  for (char *rest = paths, *path; (path = strsep(&rest, ":"));) {
    fputc('\t', out);
    print_stamp(out, path);
    if (has_mounts && is_covered(path, mounts)) fputc('+', out);
  }
  fputc('\n', out);
  if (table) fclose(table);
  free(mounts);
  free(paths);
}

static void print_memlock(FILE *out) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_MEMLOCK, &limit)) return;
  if (limit.rlim_cur == RLIM_INFINITY)
    fputs("memlock\tunlimited\n", out);
  else
    fprintf(out, "memlock\t%llu KiB\n", (unsigned long long)limit.rlim_cur / 1024);
}

#define EMPTY_HASH UINT64_C(14695981039346656037)

/* Adds the rest of the file to the hash, which is FNV-1a. That is enough to tell two builds apart. */
static inline uint64_t add_to_hash(uint64_t hash, FILE *file) {
  for (int byte; (byte = getc_unlocked(file)) != EOF;) hash = (hash ^ (unsigned)byte) * UINT64_C(1099511628211);
  return hash;
}

/* `prefixes` are separated by spaces. */
static int starts_with_any(const char *text, const char *prefixes) {
  for (size_t length; *(prefixes += strspn(prefixes, " ")); prefixes += length)
    if (!strncmp(text, prefixes, length = strcspn(prefixes, " "))) return 1;
  return 0;
}

/* The job says what a secret's name holds. A value may hold further names, as in OPTIONS=user=me,token=x. */
static int is_secret(const char *entry) {
  const char *stems = variable("HPCC_STUDY_SECRET_STEMS"), *end = strrchr(entry, '=');
  for (size_t length; *(stems += strspn(stems, " ")); stems += length) {
    length = strcspn(stems, " ");
    for (const char *at = entry; end && at < end; at++)
      if (!strncasecmp(at, stems, length)) return 1;
  }
  return strstr(entry, "://") && strchr(entry, '@');
}

/* Only variables that steer threads, the network or MPI are recorded. The job names the MPI's own. */
static void print_settings(FILE *out) {
  for (char **entry = environ; *entry; entry++)
    if ((starts_with_any(*entry, "UCX_ FI_PROVIDER OMP_ GOMP_ OPENBLAS_") ||
         starts_with_any(*entry, variable("HPCC_STUDY_SETTINGS"))) && !is_secret(*entry))
      fprintf(out, "setting\t%.*s\n", (int)strcspn(*entry, "\n"), *entry);
}

#endif
