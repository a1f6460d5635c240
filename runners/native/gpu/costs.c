/* Usage: gpu-costs launch | memory | product | copy-to BYTES | copy-from BYTES
 * Times one kind of work on the first device, after a warm-up, and then checks the result.
 * The amount of work depends only on whether the device is a GPU, so every runtime does the same.
 * A driver takes long to start, so one process runs all of a launch's rounds: see timer/resident.h. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

enum { MIB = 1 << 20, ROUNDS_IN_A_WHOLE_LAUNCH = 10, CHECKED_IN_LATER_ROUNDS = 64 << 10 };

static struct device device;
static device_kernel kernel;
static device_array arrays[3]; /* the result, and two inputs */
static void *on_host;
static size_t bytes, checked_bytes; /* of each array, and of the part of the result that this round checks */
static int groups = 1, order, repetitions;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static int warm_ups(void) { return repetitions / 8 + 1; }

/* Returns the mean seconds of a step. */
static double time_steps(void (*step)(void)) {
  for (int i = 0; i < warm_ups(); i++) step();
  wait_for_device();
  double started = now();
  for (int i = 0; i < repetitions; i++) step();
  wait_for_device();
  return (now() - started) / repetitions;
}

static void queue_kernel(void) { launch(kernel, groups, arrays, order); }
static void run_kernel(void) { queue_kernel(), wait_for_device(); }
static void send_all(void) { copy_to_device(arrays[0], on_host, bytes); }
static void fetch_all(void) { copy_from_device(on_host, arrays[0], bytes); }

static void clear_result(void) {
  memset(on_host, 0, checked_bytes);
  copy_to_device(arrays[0], on_host, checked_bytes);
}

static void *fetch_result(void) {
  memset(on_host, 0, checked_bytes);
  copy_from_device(on_host, arrays[0], checked_bytes);
  return on_host;
}

/* Small whole numbers, whose sums and products a float holds exactly. */
static float entry(int array, size_t i) { return i % (4 * array + 3); }

static void prepare_kernel(const char *name, size_t count) {
  kernel = find_kernel(name);
  groups = (count + GROUP_THREADS - 1) / GROUP_THREADS;
  float *numbers = on_host = allocate_pinned(bytes = count * sizeof(float));
  arrays[0] = allocate_on_device(bytes);
  for (int array = 1; array < 3; array++) {
    for (size_t i = 0; i < count; i++) numbers[i] = entry(array, i);
    copy_to_device(arrays[array] = allocate_on_device(bytes), numbers, bytes);
  }
}

/* Each kind of work has two functions. One prepares it, and chooses the repetitions of a round, which take about 10 ms.
 * The other runs a round, and returns whether its result is right. */

static void prepare_launches(void) {
  repetitions = device.is_gpu ? 1000 : 400;
  prepare_kernel("count", 1);
}

static int time_launches(void) {
  clear_result();
  printf("work: %d launches\n", repetitions);
  printf("launch: %.6g us\n", 1e6 * time_steps(run_kernel));
  printf("queued launch: %.6g us\n", 1e6 * time_steps(queue_kernel));
  return *(float *)fetch_result() == 2 * (warm_ups() + repetitions);
}

/* The arrays of a GPU are together three times the largest cache that one has. */
static void prepare_memory(void) {
  repetitions = device.is_gpu ? 32 : 2;
  order = (device.is_gpu ? 256 : 16) * MIB / sizeof(float);
  prepare_kernel("triad", order);
}

static int time_memory(void) {
  clear_result();
  printf("work: %d triads of %d numbers\n", repetitions, order);
  printf("memory: %.6g GB/s\n", 3e-9 * bytes / time_steps(queue_kernel));
  const float *result = fetch_result();
  for (size_t i = 0; i < checked_bytes / sizeof(float); i++)
    if (result[i] != entry(1, i) + 3 * entry(2, i)) return 0;
  return 1;
}

static void prepare_product(void) {
  repetitions = device.is_gpu ? 4 : 2;
  order = device.is_gpu ? 2048 : 192;
  prepare_kernel("product", order * order);
}

/* One entry of each row is checked, each in another column. */
static int time_product(void) {
  clear_result();
  printf("work: %d products of order %d\n", repetitions, order);
  printf("product: %.6g Gflop/s\n", 2e-9 * order * order * order / time_steps(queue_kernel));
  const float *result = fetch_result();
  for (size_t row = 0; row < checked_bytes / sizeof(float) / order; row++) {
    size_t column = row * 37 % order;
    float sum = 0;
    for (int k = 0; k < order; k++) sum += entry(1, row * order + k) * entry(2, k * order + column);
    if (result[row * order + column] != sum) return 0;
  }
  return 1;
}

static void write_pattern(void) {
  for (size_t i = 0; i < checked_bytes; i++) ((unsigned char *)on_host)[i] = i % 251 + 1;
}

static int has_pattern(const unsigned char *data) {
  for (size_t i = 0; i < checked_bytes; i++)
    if (data[i] != i % 251 + 1) return 0;
  return 1;
}

static void prepare_copies(void) {
  size_t fitting = (size_t)(device.is_gpu ? 512 : 64) * MIB / bytes;
  repetitions = fitting < 1 ? 1 : fitting > 1000 ? 1000 : fitting;
  on_host = allocate_pinned(bytes);
  arrays[0] = allocate_on_device(bytes);
}

static void time_copies(void (*copy)(void)) {
  printf("work: %d copies of %zu bytes\n", repetitions, bytes);
  printf("copy: %.6g GB/s\n", 1e-9 * bytes / time_steps(copy));
}

static int time_copies_to(void) {
  clear_result();
  write_pattern();
  time_copies(send_all);
  return has_pattern(fetch_result());
}

static int time_copies_from(void) {
  write_pattern();
  copy_to_device(arrays[0], on_host, checked_bytes);
  memset(on_host, 0, checked_bytes);
  time_copies(fetch_all);
  return has_pattern(on_host);
}

static const struct work {
  const char *name;
  void (*prepare)(void);
  int (*time)(void);
} kinds[] = {
    {"launch", prepare_launches, time_launches},     {"memory", prepare_memory, time_memory},
    {"product", prepare_product, time_product},      {"copy-to", prepare_copies, time_copies_to},
    {"copy-from", prepare_copies, time_copies_from}, {NULL, NULL, NULL},
};

static void run_round(const struct work *work) {
  printf("driver: %s\n", device.driver);
  printf("device: %s%s\n", device.is_gpu ? "" : "no GPU, but ", device.name);
  int is_right = work->time();
  puts(is_right ? "verification: passed" : "verification: FAILED");
  if (!is_right) exit(1);
}

int main(int argc, char **argv) {
  const struct work *work = kinds;
  while (work->name && (argc < 2 || strcmp(argv[1], work->name))) work++;
  bytes = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
  if (!work->name || (work->prepare == prepare_copies && !bytes)) {
    fputs("Usage: gpu-costs launch | memory | product | copy-to BYTES | copy-from BYTES\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0); /* Several ranks may print to one log. */
  puts("gpu-costs: started");
  device = open_device();
  work->prepare();
  checked_bytes = bytes;

  const char *resident = getenv("HPCC_STUDY_RESIDENT");
  int timer = resident ? atoi(resident) : 0;
  if (!timer) {
    repetitions *= ROUNDS_IN_A_WHOLE_LAUNCH;
    run_round(work);
  }
  for (char byte; timer && read(timer, &byte, 1) == 1;) {
    run_round(work);
    if (checked_bytes > CHECKED_IN_LATER_ROUNDS) checked_bytes = CHECKED_IN_LATER_ROUNDS;
    if (write(timer, &byte, 1) != 1) return 1;
  }
  return 0;
}
