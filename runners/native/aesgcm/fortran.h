/* Open MPI's Fortran bindings call PMPI_ functions, past our C wrappers. So each covered call has a Fortran
 * wrapper too, which converts its arguments and calls the C one. build.sh refuses every other Fortran name. */
#ifndef AESGCM_FORTRAN_H
#define AESGCM_FORTRAN_H

#include "aesgcm.h"

/* mpif.h and `use mpi` call mpi_NAME_, and `use mpi_f08` calls mpi_NAME_f08_. They pass the same addresses,
 * as a handle of mpi_f08 is a type of one integer, but mpi_f08 may leave out the last argument. */
#define FORTRAN(name, ...)                                                             \
  void mpi_##name##_(__VA_ARGS__ int *error);                                          \
  extern __typeof__(mpi_##name##_) mpi_##name##_f08_ __attribute__((alias("mpi_" #name "_"))); \
  void mpi_##name##_(__VA_ARGS__ int *error)

static inline void answer(int *error, int code) {
  if (error) *error = code;
}

/* Fortran's constants are common blocks, known by their address. An Open MPI without Fortran has none. */
extern int mpi_fortran_in_place_ __attribute__((weak)), mpi_fortran_bottom_ __attribute__((weak));

static inline void *c_buffer(void *buffer) {
  if (!buffer || buffer == &mpi_fortran_bottom_) return MPI_BOTTOM;
  return buffer == &mpi_fortran_in_place_ ? MPI_IN_PLACE : buffer;
}

static inline MPI_Comm c_comm(const int *comm) {
  if (sizeof(MPI_Fint) != sizeof(int)) fail("this MPI's Fortran integers are not C's, which is not covered");
  return PMPI_Comm_f2c(*comm);
}

static inline MPI_Datatype c_type(const int *type) { return PMPI_Type_f2c(*type); }

/* fortran_requests.c */

void fortran_status(const MPI_Status *status, int *statuses, int index);

#endif
