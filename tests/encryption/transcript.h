/* For programs that write down all that MPI tells them, so that two runs can be compared. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define NOTE(...) (fprintf(transcript, "%s: ", __func__), fprintf(transcript, __VA_ARGS__), fputc('\n', transcript))

enum { ROOM = 4 << 20, LARGE = 700001 };

static FILE *transcript;
static int rank, ranks;
static unsigned char out[ROOM], in[ROOM];

static inline void begin(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  char name[32];
  snprintf(name, sizeof name, "transcript.%d", rank);
  transcript = fopen(name, "w");
  uint32_t state = rank + 1;
  for (int i = 0; i < ROOM; i++) out[i] = (state = state * 1664525 + 1013904223) >> 24;
}

static inline int end(void) {
  MPI_Finalize();
  NOTE("finished");
  return fclose(transcript);
}

/* Of what arrived and a little beyond, which is then cleared. */
static inline unsigned digest(unsigned used) {
  size_t bytes = used;
  uint32_t hash = 2166136261u;
  for (size_t i = 0; i < bytes + 64; i++) hash = (hash ^ in[i]) * 16777619u;
  memset(in, 0, bytes + 64);
  return hash;
}
