/* A stand-in that starts as FlexiBLAS does. It reads the default back end's name from PREFIX/etc/flexiblasrc, and
 * that one's library from flexiblasrc.d. Without them it takes the fall-back, and without that it aborts.
 * It has only cblas_dgemm. With BACK_END defined, this file is one of the libraries that it opens. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BACK_END
void cblas_dgemm(void);
void (*back_end_dgemm)(void) = cblas_dgemm;
#else
typedef void Dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *,
                   int);
static Dgemm *dgemm;
static char back_end[64] = "__FALLBACK__";

static int read_setting(const char *path, const char *format, char *value) {
  FILE *file = fopen(path, "r");
  int found = file && fscanf(file, format, value) == 1;
  if (file) fclose(file);
  return found;
}

__attribute__((constructor)) static void start(void) {
  char name[64], path[4096], library[64] = "libflexiblas_fallback.so";
  if (read_setting(PREFIX "/etc/flexiblasrc", "default = %63s", name)) {
    snprintf(path, sizeof path, PREFIX "/etc/flexiblasrc.d/%s.conf", name);
    if (read_setting(path, "%*s library = %63s", library)) snprintf(back_end, sizeof back_end, "%s", name);
  }
  snprintf(path, sizeof path, PREFIX "/lib64/flexiblas/%s", library);
  void *opened = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
  if (!opened) {
    fprintf(stderr, "flexiblas: %s\n", dlerror());
    abort();
  }
  dgemm = *(Dgemm **)dlsym(opened, "back_end_dgemm");
}

int flexiblas_current_backend(char *text, size_t size) { return snprintf(text, size, "%s", back_end); }

void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha, const double *a, int lda,
                 const double *b, int ldb, double beta, double *c, int ldc) {
  dgemm(order, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
#endif
