/* For the list of calls that build.sh makes from mpi.h. Being weak, each gives way to a real wrapper.
 * mpi.h is left out here, since these never return and so need not know their arguments. */

_Noreturn void fail(const char *format, ...);

#define REFUSE(name)                                                                           \
  __attribute__((weak)) int name(void) {                                                       \
    fail("%s is not covered by this library, and could carry data between nodes in the clear", \
         #name);                                                                               \
  }
