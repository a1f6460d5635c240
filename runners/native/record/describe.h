/* What the kernel says about this process, for comparing it with another. Include process.h first.
 * It goes to the job's private scratch folder, since the environment holds secrets. lib/describe.sh takes it from there. */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include <sys/syscall.h>
#include <sys/vfs.h>

static void describe_lines(FILE *out, const char *kind, const char *path) {
  static char text[1 << 14];
  read_file(path, text, sizeof text);
  for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) fprintf(out, "%s\t%s\n", kind, line);
}

static void describe_value(FILE *out, const char *name, const char *path) {
  char text[256];
  if (read_file(path, text, sizeof text)) fprintf(out, "kernel\t%s\t%.*s\n", name, (int)strcspn(text, "\n"), text);
}

/* A limit may be on any group above ours. A container may be shown only the lower part of the tree, at its root. */
static void describe_limit(FILE *out, const char *controller, const char *file) {
  static char groups[1 << 13];
  char mark[64], path[PATH_MAX] = "", name[2 * PATH_MAX], text[256];
  read_file("/proc/self/cgroup", groups, sizeof groups);
  for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
    char *list = strchr(line, ':'), *own = list ? strchr(list + 1, ':') : NULL;
    if (!own) continue;
    *list = *own = ',';
    snprintf(mark, sizeof mark, ",%s,", controller);
    char *found = strstr(list, mark);
    if (found && found < own) snprintf(path, sizeof path, "%s", own + 1);
  }
  for (char *end = path + strlen(path); *path && end; end = strrchr(path, '/')) {
    *end = 0;
    snprintf(name, sizeof name, "/sys/fs/cgroup/%s%s/%s", controller, path, file);
    if (read_file(name, text, sizeof text)) fprintf(out, "cgroup\t%s\t%.*s\n", file, (int)strcspn(text, "\n"), text);
  }
}

static void describe_groups(FILE *out) {
  static const char *const limits[][2] = {
      {"", "cpu.max"}, {"", "memory.max"}, {"", "memory.high"}, {"", "io.max"}, {"", "pids.max"},
      {"cpu", "cpu.cfs_quota_us"}, {"memory", "memory.limit_in_bytes"}, {"pids", "pids.max"}};
  for (size_t i = 0; i < COUNT(limits); i++) describe_limit(out, limits[i][0], limits[i][1]);
}

static void describe_namespaces(FILE *out) {
  DIR *folder = opendir("/proc/self/ns");
  for (struct dirent *entry; folder && (entry = readdir(folder));) {
    char target[64] = {0};
    if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
      fprintf(out, "namespace\t%s\t%s\n", entry->d_name, target);
  }
  if (folder) closedir(folder);
}

static void describe_file_system(FILE *out, const char *name, const char *path) {
  struct statfs system;
  if (!statfs(path, &system)) fprintf(out, "filesystem\t%s\t%x\n", name, (unsigned)system.f_type);
}

/* The size and the time of change tell the job whether it has hashed this file before. */
static void describe_file(FILE *out, const char *path) {
  /* statx has one layout everywhere, and old C libraries have no function `stat`. */
  struct { uint64_t head[5], size, middle[8]; int64_t changed; uint64_t rest[17]; } about = {0};
  syscall(SYS_statx, AT_FDCWD, path, 0, 0x7ff, &about);
  fprintf(out, "file\t%" PRIu64 "-%" PRId64 "\t%s\n", about.size, about.changed, path);
}

/* Returns the open file, to which the caller adds the loaded files. It is NULL unless the job asks for one. */
static FILE *describe_process(const char *program) {
  const char *stem = variable("HPCC_STUDY_DESCRIBE");
  char name[PATH_MAX];
  snprintf(name, sizeof name, "%s.environment", stem);
  FILE *out = *stem == '/' ? fopen(name, "we") : NULL;
  if (!out) return NULL;
  for (char **entry = environ; *entry; entry++) fwrite(*entry, strlen(*entry) + 1, 1, out);
  fclose(out);
  if (!(out = fopen(stem, "we"))) return NULL;
  describe_lines(out, "status", "/proc/self/status");
  describe_lines(out, "limit", "/proc/self/limits");
  describe_value(out, "huge pages", "/sys/kernel/mm/transparent_hugepage/enabled");
  describe_value(out, "personality", "/proc/self/personality");
  describe_value(out, "timer slack", "/proc/self/timerslack_ns");
  describe_value(out, "OOM score", "/proc/self/oom_score_adj");
  describe_value(out, "security label", "/proc/self/attr/current");
  int policy;
  if (!syscall(SYS_get_mempolicy, &policy, NULL, 0, NULL, 0)) fprintf(out, "kernel\tmemory policy\t%d\n", policy);
  fprintf(out, "kernel\tscheduling policy\t%ld\n", syscall(SYS_sched_getscheduler, 0));
  fprintf(out, "kernel\tnice\t%d\n", getpriority(PRIO_PROCESS, 0));
  fprintf(out, "kernel\tI/O priority\t%ld\n", syscall(SYS_ioprio_get, 1, 0));
  fprintf(out, "kernel\timage\t%s\n", variable("HPCC_STUDY_IMAGE_FORM"));
  describe_groups(out);
  describe_namespaces(out);
  describe_file_system(out, "root", "/");
  describe_file_system(out, "program", program);
  describe_file_system(out, "working folder", ".");
  describe_file_system(out, "/tmp", "/tmp");
  describe_file_system(out, "/dev/shm", "/dev/shm");
  return out;
}

#endif
