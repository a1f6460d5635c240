/* The cipher's own speed on one core: bytes over the time to encrypt and then decrypt them, chunk by chunk. */
#include "aesgcm.h"

#include <math.h>
#include <openssl/rand.h>
#include <stdio.h>

enum { MAX_SAMPLES = 255, MIN_SAMPLES = 10 };
static const double BUDGET_S = 0.003;

/* The fastest sample, since it stands for a bound, and other ranks may take the core meanwhile. */
static double bytes_per_second(void) {
  Secret secret;
  Stream out, in;
  if (RAND_bytes((unsigned char *)&secret, sizeof secret) != 1) fail("OpenSSL has no random numbers");
  stream_start(&out, &secret, true, false);
  stream_start(&in, &secret, false, false);
  size_t bytes = settings.chunk_bytes;
  unsigned char *text = memset(allocate(bytes), 1, bytes), *frame = allocate(bytes + TAG_BYTES);

  double least = INFINITY, spent = 0;
  for (int samples = 0; samples < MIN_SAMPLES || (samples < MAX_SAMPLES && spent < BUDGET_S); samples++) {
    double began = PMPI_Wtime();
    if (!stream_open(&in, frame, stream_seal(&out, frame, NULL, 0, text, bytes)))
      fail("OpenSSL could not decrypt what it had encrypted");
    double seconds = PMPI_Wtime() - began;
    spent += seconds;
    if (seconds > 0 && seconds < least) least = seconds;
  }
  stream_stop(&out);
  stream_stop(&in);
  free(text);
  free(frame);
  return (double)bytes / least;
}

/* Only within a study, so that no file appears beside a program that is run by hand. */
void report_throughput(void) {
  if (!getenv("HPCC_STUDY_TMP")) return;
  double rate = bytes_per_second();
  FILE *out = fopen("extra.txt", "a");
  if (out) fprintf(out, "metric\tcipher_GBs\t%.6g\n", rate / 1e9);
  if (!out || fclose(out)) perror("aesgcm: cannot write extra.txt");
}
