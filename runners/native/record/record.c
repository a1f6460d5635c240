#define _GNU_SOURCE
#include "record.h"

#include <dirent.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <limits.h>
#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_CPUS 8192
#define COUNT(array) (sizeof(array) / sizeof *(array))

extern char **environ;

static double started, elapsed = -1;

void record_start(void) {
  PMPI_Barrier(MPI_COMM_WORLD);
  started = PMPI_Wtime();
}

void record_stop(void) {
  PMPI_Barrier(MPI_COMM_WORLD);
  elapsed = PMPI_Wtime() - started;
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : "?";
}

static int matches(const char *text, const char *const *words, size_t count, int at_start) {
  for (size_t i = 0; i < count; i++)
    if (at_start ? !strncmp(text, words[i], strlen(words[i])) : strstr(text, words[i]) != NULL) return 1;
  return 0;
}

/* The union over a real parallel region: with OMP_PROC_BIND, the main thread's mask is only a part. */
static void print_cpus_and_threads(FILE *out) {
  cpu_set_t all[MAX_CPUS / CPU_SETSIZE] = {0};
  int threads = 0;
#pragma omp parallel
#pragma omp critical
  {
    cpu_set_t mine[MAX_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof mine, mine);
    CPU_OR_S(sizeof all, all, all, mine);
    threads++;
  }
  const char *separator = "";
  for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
    if (!CPU_ISSET_S(cpu, sizeof all, all)) continue;
    int first = cpu;
    while (CPU_ISSET_S(cpu + 1, sizeof all, all)) cpu++;
    fprintf(out, first == cpu ? "%s%d" : "%s%d-%d", separator, first, cpu);
    separator = ",";
  }
  int (*blas_threads)(void) = dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
  if (!blas_threads) blas_threads = dlsym(RTLD_DEFAULT, "MKL_Get_Max_Threads");
  fprintf(out, "\t%d\t%d", threads, blas_threads ? blas_threads() : 0);
}

static void print_executable(FILE *out) {
  uint64_t hash = UINT64_C(14695981039346656037); /* FNV-1a: tells builds apart, nothing more */
  FILE *file = fopen("/proc/self/exe", "rb");
  if (!file) return;
  for (int byte; (byte = getc_unlocked(file)) != EOF;) hash = (hash ^ (unsigned)byte) * UINT64_C(1099511628211);
  fclose(file);
  fprintf(out, "executable\t%016" PRIx64 "\n", hash);
}

static void print_blas(FILE *out) {
  Dl_info library;
  char path[PATH_MAX];
  void *dgemm = dlsym(RTLD_DEFAULT, "cblas_dgemm");
  if (!dgemm || !dladdr(dgemm, &library) || !realpath(library.dli_fname, path)) return;
  char *(*configuration)(void) = dlsym(RTLD_DEFAULT, "openblas_get_config");
  if (configuration)
    fprintf(out, "blas\t%s\n", configuration());
  else /* the reference BLAS has no version call, but exports this global of its CBLAS layer */
    fprintf(out, "blas\t%s%s\n", basename(path), dlsym(RTLD_DEFAULT, "RowMajorStrg") ? " (reference BLAS)" : "");
}

/* Only variables that steer MPI and threads, so that no secret reaches the results. */
static void print_settings(FILE *out) {
  static const char *const wanted[] = {"OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mtl", "OMPI_MCA_coll",
                                       "OMPI_MCA_smsc", "OMPI_MCA_mpi_yield", "OMPI_MCA_mpi_leave",
                                       "UCX_", "FI_PROVIDER", "OMP_", "GOMP_", "OPENBLAS_"};
  static const char *const secret[] = {"KEY", "TOKEN", "SECRET", "PASS", "key"};
  for (char **entry = environ; *entry; entry++)
    if (matches(*entry, wanted, COUNT(wanted), 1) && !matches(*entry, secret, COUNT(secret), 0))
      fprintf(out, "setting\t%.*s\n", (int)strcspn(*entry, "\n"), *entry);
}

/* Transports are loaded at run time, so only the live process can tell. */
static void print_libraries(FILE *out) {
  FILE *maps = fopen("/proc/self/maps", "r");
  if (!maps) return;
  char line[PATH_MAX + 128], access[8], device[16];
  unsigned long inode;
  for (int path; fgets(line, sizeof line, maps);)
    if (sscanf(line, "%*s %7s %*s %15s %lu %n", access, device, &inode, &path) == 3 && access[2] == 'x' &&
        strstr(line + path, ".so"))
      fprintf(out, "library\t%s\t%lu\t%s", device, inode, line + path);
  fclose(maps);
}

static void print_devices(FILE *out) {
  static const char *const fabrics[] = {"/dev/infiniband/", "/dev/hfi", "/dev/cxi", "/dev/xpmem", "/dev/knem"};
  DIR *folder = opendir("/proc/self/fd");
  if (!folder) return;
  for (struct dirent *entry; (entry = readdir(folder));) {
    char target[PATH_MAX] = {0};
    if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
        matches(target, fabrics, COUNT(fabrics), 1))
      fprintf(out, "device\t%s\n", target);
  }
  closedir(folder);
}

static void print_process(FILE *out) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  PMPI_Get_library_version(version, &length);
  fprintf(out, "mpi\t%.*s\n", (int)strcspn(version, ",\n"), version);
  fprintf(out, "libc\t%s\n", gnu_get_libc_version());
  struct rlimit limit;
  if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    if (limit.rlim_cur == RLIM_INFINITY)
      fputs("memlock\tunlimited\n", out);
    else
      fprintf(out, "memlock\t%llu KiB\n", (unsigned long long)limit.rlim_cur / 1024);
  }
  print_executable(out);
  print_blas(out);
  print_settings(out);
  print_devices(out);
  print_libraries(out);
}

void record_write(void) {
  if (elapsed < 0) record_stop();
  enum { WIDTH = 2048 };
  int rank, world;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &world);

  char mine[WIDTH] = {0}, host[256] = {0};
  gethostname(host, sizeof host - 1);
  FILE *line = fmemopen(mine, WIDTH - 1, "w");
  char *all = rank == 0 ? calloc(world, WIDTH) : NULL;
  if (!line || (rank == 0 && !all)) PMPI_Abort(MPI_COMM_WORLD, 1);
  fprintf(line, "%s\t%s\t%s\t", variable("HPCC_STUDY_NODE"), host, variable("HPCC_STUDY_CPUS"));
  print_cpus_and_threads(line);
  fclose(line);
  MPI_Gather(mine, WIDTH, MPI_CHAR, all, WIDTH, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (rank != 0) return;

  /* Appended in one write: where ranks failed to form one world, each of them gets here. */
  FILE *out = fopen("record.txt", "a");
  if (out) {
    static char buffer[1 << 16];
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    fprintf(out, "world\t%d\nelapsed_s\t%.9g\n", world, elapsed);
    for (int i = 0; i < world; i++) fprintf(out, "rank\t%s\n", all + (size_t)i * WIDTH);
    print_process(out);
    fputs("end\n", out);
  }
  if (!out || fclose(out)) perror("hpcc-study: cannot write record.txt");
  free(all);
}

/* Each passes the call on through RTLD_NEXT, so that another profiling library can follow. */

int MPI_Init(int *argc, char ***argv) {
  int (*next)(int *, char ***) = dlsym(RTLD_NEXT, "MPI_Init");
  int status = (next ? next : PMPI_Init)(argc, argv);
  if (status == MPI_SUCCESS) record_start();
  return status;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  int (*next)(int *, char ***, int, int *) = dlsym(RTLD_NEXT, "MPI_Init_thread");
  int status = (next ? next : PMPI_Init_thread)(argc, argv, required, provided);
  if (status == MPI_SUCCESS) record_start();
  return status;
}

int MPI_Finalize(void) {
  int (*next)(void) = dlsym(RTLD_NEXT, "MPI_Finalize");
  record_write();
  return (next ? next : PMPI_Finalize)();
}
