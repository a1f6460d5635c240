/* What the benchmarks need of a device. cuda.c and opencl.c each provide it, and a build links one of them.
 * Both open the driver when the program runs, so building needs no driver and an image needs no toolkit. */
#ifndef DEVICE_H
#define DEVICE_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { GROUP_THREADS = 256 }; /* TILE x TILE in kernels.cl */

typedef void *device_array;
typedef void *device_kernel;

struct device {
  char name[256], driver[512];
  int is_gpu;
};

/* Opens the first device that this process may use, and loads the kernels. Each function exits if it fails. */
struct device open_device(void);
device_kernel find_kernel(const char *name);
device_array allocate_on_device(size_t bytes);
void *allocate_pinned(size_t bytes);

/* A copy has ended when its function returns. A launch has only been queued. */
void copy_to_device(device_array to, const void *from, size_t bytes);
void copy_from_device(void *to, device_array from, size_t bytes);
void launch(device_kernel kernel, int groups, device_array arrays[3], int n);
void wait_for_device(void);

/* The kernels as the driver takes them, with a zero byte at the end. build.sh names the file. */
extern const char kernels[];
#define INCLUDE_KERNELS __asm__(".pushsection .rodata\n.balign 16\nkernels: .incbin \"" KERNELS_FILE "\"\n.byte 0\n.popsection")

static inline void *loaded(void *handle) {
  if (handle) return handle;
  fprintf(stderr, "the driver cannot be loaded: %s\n", dlerror());
  exit(1);
}

#endif
