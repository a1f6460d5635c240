/* Usage: gpu-costs launch | memory | product | copy-to BYTES | copy-from BYTES
 * Times one kind of work on the first device, after a warm-up, and then checks the result.
 * The amount of work depends only on whether the device is a GPU, so every runtime does the same. */
#include <string.h>
#include <time.h>

#include "device.h"

enum { MIB = 1 << 20 };

static struct device device;
static device_kernel kernel;
static device_array arrays[3];
static float *on_host;
static size_t bytes;
static int groups = 1, order;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static int warm_ups(int repetitions) { return repetitions / 4 + 1; }

/* Returns the mean seconds of a step. */
static double time_steps(void (*step)(void), int repetitions) {
  for (int i = 0; i < warm_ups(repetitions); i++) step();
  wait_for_device();
  double started = now();
  for (int i = 0; i < repetitions; i++) step();
  wait_for_device();
  return (now() - started) / repetitions;
}

static void queue_kernel(void) { launch(kernel, groups, arrays, order); }
static void run_kernel(void) { queue_kernel(), wait_for_device(); }
static void send(void) { copy_to_device(arrays[0], on_host, bytes); }
static void fetch(void) { copy_from_device(on_host, arrays[0], bytes); }

/* Small whole numbers, whose sums and products a float holds exactly. */
static float entry(int array, size_t i) { return array ? (float)(i % (4 * array + 3)) : 0; }

/* Makes the three arrays of `count` numbers: zeros for the result, and the two inputs. */
static void prepare(const char *name, size_t count) {
  kernel = find_kernel(name);
  on_host = allocate_pinned(bytes = count * sizeof(float));
  for (int array = 0; array < 3; array++) {
    for (size_t i = 0; i < count; i++) on_host[i] = entry(array, i);
    copy_to_device(arrays[array] = allocate_on_device(bytes), on_host, bytes);
  }
}

static int time_launches(void) {
  int repetitions = device.is_gpu ? 10000 : 2000;
  prepare("count", 1);
  printf("work: %d launches\n", repetitions);
  printf("launch: %.6g us\n", 1e6 * time_steps(run_kernel, repetitions));
  printf("queued launch: %.6g us\n", 1e6 * time_steps(queue_kernel, repetitions));
  fetch();
  return *on_host == 2 * (warm_ups(repetitions) + repetitions);
}

/* The arrays of a GPU are together three times the largest cache that one has. */
static int time_memory(void) {
  int repetitions = device.is_gpu ? 200 : 8;
  order = (device.is_gpu ? 256 : 32) * MIB / sizeof(float);
  groups = order / GROUP_THREADS;
  prepare("triad", order);
  printf("work: %d triads of %d numbers\n", repetitions, order);
  printf("memory: %.6g GB/s\n", 3e-9 * bytes / time_steps(queue_kernel, repetitions));
  fetch();
  for (int i = 0; i < order; i++)
    if (on_host[i] != entry(1, i) + 3 * entry(2, i)) return 0;
  return 1;
}

static int time_product(void) {
  int repetitions = device.is_gpu ? 40 : 4;
  order = device.is_gpu ? 2048 : 256;
  groups = order * order / GROUP_THREADS;
  prepare("product", order * order);
  printf("work: %d products of order %d\n", repetitions, order);
  printf("product: %.6g Gflop/s\n", 2e-9 * order * order * order / time_steps(queue_kernel, repetitions));
  fetch();
  /* One entry of each row and of each column is checked. */
  for (int row = 0; row < order; row++) {
    int column = row * 37 % order;
    float sum = 0;
    for (int k = 0; k < order; k++) sum += entry(1, row * order + k) * entry(2, k * order + column);
    if (on_host[row * order + column] != sum) return 0;
  }
  return 1;
}

static int time_copies(void (*copy)(void)) {
  size_t repetitions = (size_t)(device.is_gpu ? 4096 : 256) * MIB / bytes;
  if (repetitions < 2) repetitions = 2;
  if (repetitions > 5000) repetitions = 5000;
  unsigned char *data = allocate_pinned(bytes);
  on_host = (float *)data;
  arrays[0] = allocate_on_device(bytes);
  for (size_t i = 0; i < bytes; i++) data[i] = i % 251 + 1;
  /* Only the timed direction may bring the data to the other side. */
  if (copy == fetch) send(), memset(data, 0, bytes);
  printf("work: %zu copies of %zu bytes\n", repetitions, bytes);
  printf("copy: %.6g GB/s\n", 1e-9 * bytes / time_steps(copy, repetitions));
  if (copy == send) memset(data, 0, bytes), fetch();
  for (size_t i = 0; i < bytes; i++)
    if (data[i] != i % 251 + 1) return 0;
  return 1;
}

int main(int argc, char **argv) {
  static const char *const names[] = {"launch", "memory", "product", "copy-to", "copy-from"};
  enum { LAUNCH, MEMORY, PRODUCT, COPY_TO, COPY_FROM, UNKNOWN };
  int kind = argc > 1 ? LAUNCH : UNKNOWN;
  while (kind < UNKNOWN && strcmp(argv[1], names[kind])) kind++;
  bytes = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
  if (kind == UNKNOWN || (kind >= COPY_TO && !bytes)) {
    fputs("Usage: gpu-costs launch | memory | product | copy-to BYTES | copy-from BYTES\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0); /* Several ranks may print to one log. */
  puts("gpu-costs: started");
  device = open_device();
  printf("driver: %s\n", device.driver);
  printf("device: %s%s\n", device.is_gpu ? "" : "no GPU, but ", device.name);
  int is_right;
  if (kind == LAUNCH)
    is_right = time_launches();
  else if (kind == MEMORY)
    is_right = time_memory();
  else if (kind == PRODUCT)
    is_right = time_product();
  else
    is_right = time_copies(kind == COPY_TO ? send : fetch);
  puts(is_right ? "verification: passed" : "verification: FAILED");
  return !is_right;
}
