/* The compiler reads this before each of HPCC's own files. It hands their files and their seeds to redirect.c.
 * The linker's --wrap would also catch the calls of a static MPI or BLAS. */
#ifndef REDIRECT_H
#define REDIRECT_H

#include <stdio.h>
#include <time.h>

FILE *redirected_fopen(const char *name, const char *mode);
time_t redirected_time(time_t *result);

#define fopen(name, mode) redirected_fopen(name, mode)
#define time(result) redirected_time(result)

#endif
