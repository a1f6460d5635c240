/* Stands in for mpi.h in the recorder that is preloaded into a user's program. That program may use another MPI and
 * an older C library than the host's, so the recorder links neither, and finds each function when it is called.
 * Open MPI's handles are addresses, and those of MPICH and its relatives are fixed numbers. Both fit in a register. */
#ifndef ANY_MPI_H
#define ANY_MPI_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef intptr_t mpi_handle;

void *mpi_symbol(const char *name);
mpi_handle mpi_constant(const char *in_open_mpi, int in_mpich);

#define MPI_SUCCESS 0
#define MPI_MAX_LIBRARY_VERSION_STRING 8192
#define MPI_COMM_WORLD mpi_constant("ompi_mpi_comm_world", 0x44000000)
#define MPI_CHAR mpi_constant("ompi_mpi_char", 0x4c000101)

#define MPI_CALL(name, ...) ((int (*)(__VA_ARGS__))mpi_symbol(#name))
#define PMPI_Abort MPI_CALL(PMPI_Abort, mpi_handle, int)
#define PMPI_Barrier MPI_CALL(PMPI_Barrier, mpi_handle)
#define PMPI_Comm_rank MPI_CALL(PMPI_Comm_rank, mpi_handle, int *)
#define PMPI_Comm_size MPI_CALL(PMPI_Comm_size, mpi_handle, int *)
#define PMPI_Finalize MPI_CALL(PMPI_Finalize, void)
#define PMPI_Get_library_version MPI_CALL(PMPI_Get_library_version, char *, int *)
#define PMPI_Init MPI_CALL(PMPI_Init, int *, char ***)
#define PMPI_Init_thread MPI_CALL(PMPI_Init_thread, int *, char ***, int, int *)
#define MPI_Gather MPI_CALL(MPI_Gather, void *, int, mpi_handle, void *, int, mpi_handle, int, mpi_handle)
#define PMPI_Wtime ((double (*)(void))mpi_symbol("PMPI_Wtime"))

/* From glibc 2.38 on, the headers turn these two into names that older versions lack. */
int plain_sscanf(const char *text, const char *format, ...) __asm__("sscanf");
int plain_atoi(const char *text) __asm__("atoi");
#undef sscanf
#define sscanf plain_sscanf
#define atoi plain_atoi

#endif
