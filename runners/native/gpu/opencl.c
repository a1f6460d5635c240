/* device.h through OpenCL 1.2. With STAND_IN, the folder in which PoCL is installed, the CPU is the device. */
#define _GNU_SOURCE
#include <stdint.h>

#include "device.h"

INCLUDE_KERNELS;

enum { GPU = 1 << 2, CPU = 1 << 1, READ_WRITE = 1, ALLOCATE_ON_HOST = 1 << 4, MAP_READ_WRITE = 3, BLOCKING = 1 };
enum { PLATFORM_NAME = 0x0902, DEVICE_NAME = 0x102B, DRIVER_VERSION = 0x102D, MOST_PLATFORMS = 16 };

#ifdef STAND_IN
#define LIBRARY STAND_IN "/lib/libOpenCL.so.1"
#define WANTED CPU
#else
#define LIBRARY "libOpenCL.so.1"
#define WANTED GPU
#endif

#define FUNCTIONS(X)                                                                                                   \
  X(int, clGetPlatformIDs, unsigned, void **, unsigned *)                                                              \
  X(int, clGetPlatformInfo, void *, unsigned, size_t, void *, size_t *)                                                \
  X(int, clGetDeviceIDs, void *, uint64_t, unsigned, void **, unsigned *)                                              \
  X(int, clGetDeviceInfo, void *, unsigned, size_t, void *, size_t *)                                                  \
  X(void *, clCreateContext, void *, unsigned, void **, void *, void *, int *)                                         \
  X(void *, clCreateCommandQueue, void *, void *, uint64_t, int *)                                                     \
  X(void *, clCreateProgramWithSource, void *, unsigned, const char **, size_t *, int *)                               \
  X(int, clBuildProgram, void *, unsigned, void **, const char *, void *, void *)                                      \
  X(void *, clCreateKernel, void *, const char *, int *)                                                               \
  X(void *, clCreateBuffer, void *, uint64_t, size_t, void *, int *)                                                   \
  X(void *, clEnqueueMapBuffer, void *, void *, unsigned, uint64_t, size_t, size_t, unsigned, void *, void *, int *)   \
  X(int, clEnqueueWriteBuffer, void *, void *, unsigned, size_t, size_t, const void *, unsigned, void *, void *)       \
  X(int, clEnqueueReadBuffer, void *, void *, unsigned, size_t, size_t, void *, unsigned, void *, void *)              \
  X(int, clSetKernelArg, void *, unsigned, size_t, const void *)                                                       \
  X(int, clEnqueueNDRangeKernel, void *, void *, unsigned, size_t *, size_t *, size_t *, unsigned, void *, void *)     \
  X(int, clFinish, void *)

#define DECLARE(type, name, ...) static type (*name)(__VA_ARGS__);
FUNCTIONS(DECLARE)

static void *context, *queue, *program;
static int status;

static void require(int error, const char *what) {
  if (!error) return;
  fprintf(stderr, "%s (OpenCL error %d)\n", what, error);
  exit(1);
}

/* Returns the first device of the wanted kind, and sets its platform. */
static void *find_device(void **platform) {
  void *platforms[MOST_PLATFORMS], *found = NULL;
  unsigned count = 0;
  require(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count), "the driver cannot be loaded: OpenCL has no platform");
  int error = -1;
  for (unsigned i = 0; error && i < count && i < MOST_PLATFORMS; i++) {
    *platform = platforms[i];
    error = clGetDeviceIDs(*platform, WANTED, 1, &found, NULL);
  }
  require(error, "the driver finds no device");
  return found;
}

/* PoCL calls a linker, which an image may lack. It would keep its kernels in the home folder, which some runtimes hide. */
static void prepare_stand_in(void) {
#ifdef STAND_IN
  char *folder;
  const char *scratch = getenv("HPCC_STUDY_TMP");
  if (scratch && asprintf(&folder, "%s/pocl", scratch) >= 0) setenv("POCL_CACHE_DIR", folder, 0);
  setenv("PATH", STAND_IN "/bin", 1);
#endif
}

struct device open_device(void) {
  prepare_stand_in();
  void *driver = loaded(dlopen(LIBRARY, RTLD_NOW)), *platform;
#define FIND(type, name, ...) name = loaded(dlsym(driver, #name));
  FUNCTIONS(FIND)

  struct device device = {.is_gpu = WANTED == GPU};
  void *first = find_device(&platform);
  char maker[200], version[200];
  require(clGetDeviceInfo(first, DEVICE_NAME, sizeof device.name, device.name, NULL), "the device has no name");
  require(clGetPlatformInfo(platform, PLATFORM_NAME, sizeof maker, maker, NULL), "the driver has no name");
  require(clGetDeviceInfo(first, DRIVER_VERSION, sizeof version, version, NULL), "the driver has no version");
  snprintf(device.driver, sizeof device.driver, "OpenCL, %s %s", maker, version);

  context = clCreateContext(NULL, 1, &first, NULL, NULL, &status);
  require(status, "the device cannot be used");
  queue = clCreateCommandQueue(context, first, 0, &status);
  require(status, "the device cannot be used");
  const char *source = kernels;
  program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  require(status, "the driver refuses the kernels");
  require(clBuildProgram(program, 1, &first, "", NULL, NULL), "the driver cannot compile the kernels");
  return device;
}

device_kernel find_kernel(const char *name) {
  device_kernel kernel = clCreateKernel(program, name, &status);
  require(status, name);
  return kernel;
}

device_array allocate_on_device(size_t bytes) {
  device_array array = clCreateBuffer(context, READ_WRITE, bytes, NULL, &status);
  require(status, "allocating on the device");
  return array;
}

void *allocate_pinned(size_t bytes) {
  void *buffer = clCreateBuffer(context, READ_WRITE | ALLOCATE_ON_HOST, bytes, NULL, &status);
  require(status, "allocating pinned memory");
  void *memory = clEnqueueMapBuffer(queue, buffer, BLOCKING, MAP_READ_WRITE, 0, bytes, 0, NULL, NULL, &status);
  require(status, "mapping pinned memory");
  return memory;
}

void copy_to_device(device_array to, const void *from, size_t bytes) {
  require(clEnqueueWriteBuffer(queue, to, BLOCKING, 0, bytes, from, 0, NULL, NULL), "copying to the device");
  wait_for_device(); /* A blocking write only promises that `from` has been read. */
}

void copy_from_device(void *to, device_array from, size_t bytes) {
  require(clEnqueueReadBuffer(queue, from, BLOCKING, 0, bytes, to, 0, NULL, NULL), "copying from the device");
}

void launch(device_kernel kernel, int groups, device_array arrays[3], int n) {
  for (int i = 0; i < 3; i++) require(clSetKernelArg(kernel, i, sizeof *arrays, &arrays[i]), "passing an array");
  require(clSetKernelArg(kernel, 3, sizeof n, &n), "passing a number");
  size_t of_group = GROUP_THREADS, threads = groups * of_group;
  require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &threads, &of_group, 0, NULL, NULL), "launching a kernel");
}

void wait_for_device(void) { require(clFinish(queue), "running a kernel"); }
