/* What any process can record of itself, with or without MPI. Define _GNU_SOURCE before including this. */
#ifndef PROCESS_H
#define PROCESS_H

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_CPUS 8192
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

extern char **environ;

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : "?";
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

static void print_memlock(FILE *out) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_MEMLOCK, &limit)) return;
  if (limit.rlim_cur == RLIM_INFINITY)
    fputs("memlock\tunlimited\n", out);
  else
    fprintf(out, "memlock\t%llu KiB\n", (unsigned long long)limit.rlim_cur / 1024);
}

/* The hash is FNV-1a, which is enough to tell two builds apart. */
static void print_executable(FILE *out, const char *path) {
  uint64_t hash = UINT64_C(14695981039346656037);
  FILE *file = fopen(path, "rb");
  if (!file) return;
  for (int byte; (byte = getc_unlocked(file)) != EOF;) hash = (hash ^ (unsigned)byte) * UINT64_C(1099511628211);
  fclose(file);
  fprintf(out, "executable\t%016" PRIx64 "\n", hash);
}

/* `prefixes` are separated by spaces. */
static int starts_with_any(const char *text, const char *prefixes) {
  for (size_t length; *(prefixes += strspn(prefixes, " ")); prefixes += length)
    if (!strncmp(text, prefixes, length = strcspn(prefixes, " "))) return 1;
  return 0;
}

/* In a value, "pass" alone is harmless, as in OMP_WAIT_POLICY=passive. */
static int is_secret(const char *entry) {
  static const char *const words[] = {"key", "token", "secret", "credential", "passw", "passphrase", "pass="};
  for (size_t i = 0; i < COUNT(words); i++)
    if (strcasestr(entry, words[i])) return 1;
  const char *pass = strcasestr(entry, "pass");
  return pass && pass < entry + strcspn(entry, "=");
}

/* Only variables that steer threads, the network or MPI are recorded. The job names the MPI's own. */
static void print_settings(FILE *out) {
  for (char **entry = environ; *entry; entry++)
    if ((starts_with_any(*entry, "UCX_ FI_PROVIDER OMP_ GOMP_ OPENBLAS_") ||
         starts_with_any(*entry, variable("HPCC_STUDY_SETTINGS"))) && !is_secret(*entry))
      fprintf(out, "setting\t%.*s\n", (int)strcspn(*entry, "\n"), *entry);
}

#endif
