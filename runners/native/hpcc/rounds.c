/* Runs HPCC round after round in one launch. A round is the whole of its main, so each reads the deck, checks its
 * results and prints a summary. What one round leaves behind must not affect the next. */
#include <malloc.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record.h"

enum { PAGE = 4096, MEBIBYTE = 1 << 20, KEPT_MEBIBYTES = 256 };
enum { ROUNDS_PER_HEAP = 5 }; /* Paging a heap in can take longer than a round. */

int is_summarised;
static int is_warm;

void begin_seeds(int round);
void forget_stream_times(void);
int __real_main(int argc, char *argv[]);
int __real_MPI_Init(int *argc, char ***argv);
int __real_MPI_Finalize(void);
void *__real_malloc(size_t bytes);

/* Whether the user has set one of the limits that stop glibc from choosing its own. */
static int allocator_is_tuned(void) {
  static const char *const names[][2] = {{"MALLOC_MMAP_THRESHOLD_", "glibc.malloc.mmap_threshold="},
                                         {"MALLOC_TRIM_THRESHOLD_", "glibc.malloc.trim_threshold="},
                                         {"MALLOC_MMAP_MAX_", "glibc.malloc.mmap_max="},
                                         {"MALLOC_TOP_PAD_", "glibc.malloc.top_pad="}};
  const char *tunables = getenv("GLIBC_TUNABLES");
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (getenv(names[i][0]) || (tunables && strstr(tunables, names[i][1]))) return 1;
  return 0;
}

/* Which physical pages an array gets decides how it collides in the caches. A launch that kept its pages would have
 * the same luck in all its rounds. So the heap's free part gets new ones, and is paged in before the clock runs. */
static void renew_heap(char *start) {
  /* Left alone, glibc moves these limits by what has been freed so far, and so differently in each launch. */
  if (!allocator_is_tuned()) {
    mallopt(M_MMAP_THRESHOLD, 32 * MEBIBYTE);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEBIBYTES * MEBIBYTE);
  }
  char *end = sbrk(0);
  malloc_trim(0);
  void *blocks[KEPT_MEBIBYTES];
  int count = 0;
  while (count < KEPT_MEBIBYTES && (char *)sbrk(0) < end) blocks[count++] = __real_malloc(MEBIBYTE);
  while (count) free(blocks[--count]);
  end = sbrk(0);
  for (char *page = start; page < end; page += PAGE) __atomic_fetch_or(page, 0, __ATOMIC_RELAXED);
}

/* In a fresh process, a large array has a mapping of its own. In the heap, its place within a page would depend on
 * what MPI has allocated, and that alone makes some launches a tenth slower in all their rounds. */
void *__wrap_malloc(size_t bytes) { return is_warm && bytes >= 4 * PAGE ? memalign(PAGE, bytes) : __real_malloc(bytes); }

int __wrap_main(int argc, char *argv[]) {
  char *heap = sbrk(0);
  __real_MPI_Init(&argc, &argv);
  for (int round = 0, warm_rounds = 0; record_next_round("hpccoutf.txt"); round++) {
    /* The first round and the sustained ones after it find the heap as the allocator has left it. */
    if (round && !is_warm && !record_is_sustained()) {
      renew_heap(heap);
      is_warm = 1;
    }
    is_summarised = 0;
    begin_seeds(round);
    __real_main(argc, argv);
    forget_stream_times();
    if (is_warm && ++warm_rounds % ROUNDS_PER_HEAP == 0) renew_heap(heap);
  }
  return __real_MPI_Finalize();
}

int __wrap_MPI_Init(int *argc, char ***argv) {
  (void)argc, (void)argv;
  return MPI_SUCCESS;
}

/* Before the summary, HPL calls this only when it gives up and exits. */
int __wrap_MPI_Finalize(void) { return is_summarised ? MPI_SUCCESS : __real_MPI_Finalize(); }
