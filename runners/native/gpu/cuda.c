/* device.h through CUDA's driver interface. */
#define _GNU_SOURCE
#include <string.h>

#include "device.h"

INCLUDE_KERNELS;

#define FUNCTIONS(X)                                                                                                   \
  X(cuInit, unsigned)                                                                                                  \
  X(cuGetErrorString, int, const char **)                                                                              \
  X(cuDriverGetVersion, int *)                                                                                         \
  X(cuDeviceGet, int *, int)                                                                                           \
  X(cuDeviceGetName, char *, int, int)                                                                                 \
  X(cuDevicePrimaryCtxRetain, void **, int)                                                                            \
  X(cuCtxSetCurrent, void *)                                                                                           \
  X(cuCtxSynchronize, void)                                                                                            \
  X(cuModuleLoadData, void **, const void *)                                                                           \
  X(cuModuleGetFunction, void **, void *, const char *)                                                                \
  X(cuMemAlloc_v2, void **, size_t)                                                                                    \
  X(cuMemAllocHost_v2, void **, size_t)                                                                                \
  X(cuMemcpyHtoD_v2, void *, const void *, size_t)                                                                     \
  X(cuMemcpyDtoH_v2, void *, void *, size_t)                                                                           \
  X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
FUNCTIONS(DECLARE)

static void *module;

static void require(int status, const char *what) {
  if (!status) return;
  const char *text = NULL;
  cuGetErrorString(status, &text);
  fprintf(stderr, "%s: %s (CUDA error %d)\n", what, text ? text : "no description", status);
  exit(1);
}

/* The library's own file name ends in the driver's release. A runtime may mount the file under a shorter name, so this
 * asks NVIDIA's management library, which comes with it. */
static void find_release(char *release, unsigned room) {
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (!library) return;
  int (*start)(void) = loaded(dlsym(library, "nvmlInit_v2"));
  int (*get)(char *, unsigned) = loaded(dlsym(library, "nvmlSystemGetDriverVersion"));
  if (!start()) get(release, room);
}

struct device open_device(void) {
  void *driver = loaded(dlopen("libcuda.so.1", RTLD_NOW)), *context;
#define FIND(name, ...) name = loaded(dlsym(driver, #name));
  FUNCTIONS(FIND)

  struct device device = {.is_gpu = 1};
  int first, version;
  char release[96] = "of an unknown release";
  require(cuInit(0), "the driver finds no device");
  require(cuDeviceGet(&first, 0), "the driver finds no device");
  require(cuDeviceGetName(device.name, sizeof device.name, first), "the device has no name");
  require(cuDriverGetVersion(&version), "the driver has no version");
  find_release(release, sizeof release);
  snprintf(device.driver, sizeof device.driver, "CUDA %d.%d, NVIDIA's driver %s", version / 1000, version % 1000 / 10, release);
  require(cuDevicePrimaryCtxRetain(&context, first), "the device cannot be used");
  require(cuCtxSetCurrent(context), "the device cannot be used");
  require(cuModuleLoadData(&module, kernels), "the driver refuses the kernels; load an nvcc that suits it with 'modules'");
  return device;
}

device_kernel find_kernel(const char *name) {
  device_kernel kernel;
  require(cuModuleGetFunction(&kernel, module, name), name);
  return kernel;
}

device_array allocate_on_device(size_t bytes) {
  device_array array;
  require(cuMemAlloc_v2(&array, bytes), "allocating on the device");
  return array;
}

void *allocate_pinned(size_t bytes) {
  void *memory;
  require(cuMemAllocHost_v2(&memory, bytes), "allocating pinned memory");
  return memory;
}

void copy_to_device(device_array to, const void *from, size_t bytes) {
  require(cuMemcpyHtoD_v2(to, from, bytes), "copying to the device");
}

void copy_from_device(void *to, device_array from, size_t bytes) {
  require(cuMemcpyDtoH_v2(to, from, bytes), "copying from the device");
}

void launch(device_kernel kernel, int groups, device_array arrays[3], int n) {
  void *arguments[] = {&arrays[0], &arrays[1], &arrays[2], &n};
  require(cuLaunchKernel(kernel, groups, 1, 1, GROUP_THREADS, 1, 1, 0, NULL, arguments, NULL), "launching a kernel");
}

void wait_for_device(void) { require(cuCtxSynchronize(), "running a kernel"); }
