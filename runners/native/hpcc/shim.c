/* `hpcc SECTION` runs one benchmark alone; with no argument, HPCC runs all of them as usual.
 * The linker's --wrap puts these functions between HPCC's main and the real ones, so HPCC is not patched.
 *
 * No section needs another. RandomAccess derives its time bound from HPL's time, but runs before HPL
 * in a whole run too, so the bound is 60 s either way. A section that is left out never sets Failure. */
#include <hpcc.h>
#include <stddef.h>
#include <string.h>

#include "record.h"

#define FLAG(name) offsetof(HPCC_Params, Run##name)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct section {
  const char *name; /* NULL: runs only as part of the whole */
  size_t flag;
} sections[] = {
    {"hpl", FLAG(HPL)},
    {"stream", FLAG(StarStream)},
    {"ptrans", FLAG(PTRANS)},
    {"randomaccess", FLAG(MPIRandomAccess)},
    {"fft", FLAG(MPIFFT)},
    {"beff", FLAG(LatencyBandwidth)},
    {NULL, FLAG(StarDGEMM)},
    {NULL, FLAG(SingleDGEMM)},
    {NULL, FLAG(SingleStream)},
    {NULL, FLAG(StarRandomAccess)},
    {NULL, FLAG(SingleRandomAccess)},
    {NULL, FLAG(MPIRandomAccess_LCG)},
    {NULL, FLAG(StarRandomAccess_LCG)},
    {NULL, FLAG(SingleRandomAccess_LCG)},
    {NULL, FLAG(StarFFT)},
    {NULL, FLAG(SingleFFT)},
};

static const struct section *chosen;
extern int is_summarised;

int __real_HPCC_external_init(int argc, char *argv[], void *data);
int __real_HPCC_Init(HPCC_Params *params);
int __real_HPCC_Finalize(HPCC_Params *params);
void __real_HPL_pdmatgen(const HPL_T_grid *grid, int m, int n, int nb, double *a, int lda, int seed);

static void refuse_arguments(void) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    fputs("Usage: hpcc [SECTION], where SECTION is one of:", stderr);
    for (size_t i = 0; sections[i].name; i++) fprintf(stderr, " %s", sections[i].name);
    fputc('\n', stderr);
  }
  PMPI_Finalize(); /* past the recorder: nothing was measured */
  exit(2);
}

int __wrap_HPCC_external_init(int argc, char *argv[], void *data) {
  for (size_t i = 0; argc == 2 && sections[i].name; i++)
    if (!strcmp(argv[1], sections[i].name)) chosen = &sections[i];
  if (argc > 1 && !chosen) refuse_arguments();
  return __real_HPCC_external_init(argc, argv, data);
}

int __wrap_HPCC_Init(HPCC_Params *params) {
  /* HPCC marks most results as not measured, but would print stack garbage for these. */
  memset(params, 0, sizeof *params);
  params->Star_LCG_GUPs = params->Single_LCG_GUPs = params->HPLrdata.BnormI = -1;

  int status = __real_HPCC_Init(params);
  for (size_t i = 0; chosen && i < COUNT(sections); i++)
    *(int *)((char *)params + sections[i].flag) = &sections[i] == chosen;
  record_start();
  return status;
}

/* In a whole run HPL comes last, and finds the heap and the BLAS's buffers paged in. Alone, it would take
 * those page faults on its own clock, and a small HPL would be a tenth slower than stock HPCC's. */
static void page_in_work_space(int rows, int columns, int nb) {
  size_t bytes = 2 * ((size_t)rows + columns) * nb * sizeof(double); /* two panels */
  if (bytes > 31 << 20) return;                                     /* glibc keeps no larger block */

  /* The first block is a mapping of its own. Freeing it makes glibc take the next from the heap, and keep it. */
  double *volatile block = malloc(bytes);
  free(block);
  if (!(block = malloc(bytes))) return;
  memset(block, 0, bytes);
  HPL_dgemm(HplColumnMajor, HplNoTrans, HplNoTrans, nb, columns, nb, 1, block, nb, block, nb, 0,
            block + (size_t)nb * columns, nb);
  free(block);
}

/* First called just before HPL starts its clock, and within `elapsed_s`. */
void __wrap_HPL_pdmatgen(const HPL_T_grid *grid, int m, int n, int nb, double *a, int lda, int seed) {
  static int calls;
  if (chosen && !calls++) page_in_work_space(lda, n / grid->npcol + nb, nb);
  __real_HPL_pdmatgen(grid, m, n, nb, a, lda, seed);
}

int __wrap_HPCC_Finalize(HPCC_Params *params) {
  record_stop();
  is_summarised = 1;
  return __real_HPCC_Finalize(params);
}
