/* Multiplies two matrices, and prints whether the BLAS used more than one thread for it. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>

enum { N = 600, COLUMN_MAJOR = 102, NO_TRANSPOSE = 111 };

/* The header has another name and place in each library. */
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

static double a[N * N], c[N * N];

static int count_threads(void) {
  int count = 0;
  DIR *folder = opendir("/proc/self/task");
  for (struct dirent *entry; folder && (entry = readdir(folder));) count += entry->d_name[0] != '.';
  return count;
}

int main(void) {
  int before = count_threads();
  cblas_dgemm(COLUMN_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, N, N, N, 1, a, N, a, N, 0, c, N);
  int (*is_parallel)(void) = dlsym(RTLD_DEFAULT, "openblas_get_parallel");
  cpu_set_t cpus;
  if (is_parallel) /* Its pthreads build starts its threads before main. */
    puts(is_parallel() ? "threaded" : "serial");
  else if (count_threads() > before || before > 1)
    puts("threaded");
  else /* A library that is given one CPU may start no thread, whatever it is asked for. */
    puts(!sched_getaffinity(0, sizeof cpus, &cpus) && CPU_COUNT(&cpus) == 1 ? "unknown" : "serial");
  return 0;
}
