/* The kernels, for CUDA and for OpenCL. Each takes three arrays and a number, and runs in groups of TILE x TILE threads. */
#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define GROUP blockIdx.x
#define THREAD threadIdx.x
#else
#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP get_group_id(0)
#define THREAD get_local_id(0)
#endif

#define TILE 16
#define ARGUMENTS GLOBAL float *a, GLOBAL const float *b, GLOBAL const float *c, int n

/* Does next to nothing, and leaves proof of each launch. */
KERNEL count(ARGUMENTS) {
  if (THREAD == 0) a[0] += 1;
}

KERNEL triad(ARGUMENTS) {
  int i = GROUP * TILE * TILE + THREAD;
  if (i < n) a[i] = b[i] + 3 * c[i];
}

/* a = b c, for square matrices whose order n is a multiple of TILE. */
KERNEL product(ARGUMENTS) {
  SHARED float of_b[TILE][TILE];
  SHARED float of_c[TILE][TILE];
  int y = THREAD / TILE, x = THREAD % TILE;
  int row = GROUP / (n / TILE) * TILE + y, column = GROUP % (n / TILE) * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    of_b[y][x] = b[row * n + start + x];
    of_c[y][x] = c[(start + y) * n + column];
    BARRIER();
    for (int k = 0; k < TILE; k++) sum += of_b[y][k] * of_c[k][x];
    BARRIER();
  }
  a[row * n + column] = sum;
}
