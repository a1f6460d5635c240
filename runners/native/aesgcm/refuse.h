/* For the list of calls that build.sh makes from mpi.h. Being weak, each gives way to a real wrapper.
 * mpi.h is left out here, since these never return and so need not know their arguments. */

_Noreturn void fail(const char *format, ...);

#define ALIAS(name, target) int name(void) __attribute__((weak, alias(#target)));

/* Open MPI's further Fortran names for a call: for other compilers' conventions, and for array descriptors. */
#define SPELLINGS(name, lower, UPPER, target)                                                                       \
  ALIAS(lower, target) ALIAS(lower##__, target) ALIAS(UPPER, target) ALIAS(name##_f, target)                        \
  ALIAS(name##_f08, target) ALIAS(lower##_f08ts_, target)

/* The first three aliases are the names that we wrap for a covered call. Fortran's profiling interface is refused. */
#define REFUSE(name, lower, UPPER)                                                                                  \
  static int call_##name(void) {                                                                                    \
    fail("%s is not covered by this library, and could carry data between nodes in the clear", #name);              \
  }                                                                                                                 \
  static int other_##name(void) {                                                                                   \
    fail("%s is not covered under the Fortran name that this program uses, and could carry data between nodes in "  \
         "the clear. Avoid PMPI_ calls, and compile with one underscore after a name.", #name);                     \
  }                                                                                                                 \
  ALIAS(name, call_##name) ALIAS(lower##_, call_##name) ALIAS(lower##_f08_, call_##name)                            \
  ALIAS(p##lower##_, other_##name) ALIAS(p##lower##_f08_, other_##name)                                             \
  SPELLINGS(name, lower, UPPER, other_##name) SPELLINGS(P##name, p##lower, P##UPPER, other_##name)

/* Only Fortran has these forms, which return a C pointer. */
REFUSE(MPI_Win_allocate_cptr, mpi_win_allocate_cptr, MPI_WIN_ALLOCATE_CPTR)
REFUSE(MPI_Win_allocate_shared_cptr, mpi_win_allocate_shared_cptr, MPI_WIN_ALLOCATE_SHARED_CPTR)
