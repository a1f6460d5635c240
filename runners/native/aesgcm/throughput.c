/* The cipher library's own speed on one core: bytes over the time to encrypt and then decrypt them. */
#include "aesgcm.h"

#include <math.h>
#include <openssl/rand.h>
#include <stdio.h>

#include "../record/records_folder.h"

enum { MAX_SAMPLES = 255 };

/* Each has its row in definitions/metrics.csv. All this adds to a launch's cost, so they stop at 1 MiB. */
static const size_t SIZES[] = {4, 64, 1 << 10, 16 << 10, 256 << 10, 1 << 20};

/* The fastest sample, since it stands for a bound, and other ranks may take the core meanwhile. */
static double gigabytes_per_second(size_t bytes, int min_samples, double budget_s) {
  Secret secret;
  Stream out, in;
  if (RAND_bytes((unsigned char *)&secret, sizeof secret) != 1) fail("OpenSSL has no random numbers");
  stream_start(&out, &secret, true, false);
  stream_start(&in, &secret, false, false);
  unsigned char *text = memset(allocate(bytes), 1, bytes), *frame = allocate(bytes + TAG_BYTES);
  int repeats = bytes <= 1 << 10 ? 16 : 1; /* so that reading the clock does not count */

  double least = INFINITY, spent = 0;
  for (int samples = 0; samples < min_samples || (samples < MAX_SAMPLES && spent < budget_s); samples++) {
    double began = PMPI_Wtime();
    for (int i = 0; i < repeats; i++) {
      Task seal = task_to_seal(&out, frame, NULL, 0, text, bytes), open = task_to_open(&in, frame, seal.bytes);
      if (!task_run(&seal, 0) || !task_run(&open, 0)) fail("the cipher library could not decrypt what it had encrypted");
    }
    double seconds = PMPI_Wtime() - began;
    spent += seconds;
    if (seconds > 0 && seconds < least) least = seconds;
  }
  stream_stop(&out);
  stream_stop(&in);
  free(text);
  free(frame);
  return (double)bytes * repeats / least / 1e9;
}

/* Only within a study, so that no file appears beside a program that is run by hand. */
void report_throughput(void) {
  if (!getenv("HPCC_STUDY_TMP")) return;
  char path[PATH_MAX];
  FILE *out = fopen(record_path(path, "extra.txt"), "a");
  if (out) {
    fprintf(out, "metric\tcipher_GBs\t%.6g\n", gigabytes_per_second(settings.chunk_bytes, 10, 0.003));
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++)
      fprintf(out, "metric\tcipher_GBs_%zuB\t%.6g\n", SIZES[i], gigabytes_per_second(SIZES[i], 3, 0.0002));
  }
  if (!out || fclose(out)) perror("aesgcm: cannot write extra.txt");
}
