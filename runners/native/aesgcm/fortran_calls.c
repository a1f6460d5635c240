/* Fortran's start, messages, collectives and communicators. */
#include "fortran.h"

/* Through our C wrapper, so that the recorder sees the start whether it is preloaded before or after. */
FORTRAN(init, ) { answer(error, MPI_Init(NULL, NULL)); }

FORTRAN(init_thread, int *required, int *provided, ) {
  answer(error, MPI_Init_thread(NULL, NULL, *required, provided));
}

#define SEND(blocking, Blocking, immediate, Immediate)                                                     \
  FORTRAN(blocking, void *buffer, int *count, int *type, int *to, int *tag, int *comm, ) {                 \
    answer(error, Blocking(c_buffer(buffer), *count, c_type(type), *to, *tag, c_comm(comm)));              \
  }                                                                                                        \
  FORTRAN(immediate, void *buffer, int *count, int *type, int *to, int *tag, int *comm, int *handle, ) {   \
    MPI_Request request;                                                                                   \
    answer(error, Immediate(c_buffer(buffer), *count, c_type(type), *to, *tag, c_comm(comm), &request));   \
    *handle = place_of(request);                                                                           \
  }

SEND(send, MPI_Send, isend, MPI_Isend)
SEND(rsend, MPI_Rsend, irsend, MPI_Irsend)
SEND(ssend, MPI_Ssend, issend, MPI_Issend)

FORTRAN(recv, void *buffer, int *count, int *type, int *from, int *tag, int *comm, int *status, ) {
  MPI_Status got = {0};
  answer(error, MPI_Recv(c_buffer(buffer), *count, c_type(type), *from, *tag, c_comm(comm), &got));
  fortran_status(&got, status, 0);
}

FORTRAN(irecv, void *buffer, int *count, int *type, int *from, int *tag, int *comm, int *handle, ) {
  MPI_Request request;
  answer(error, MPI_Irecv(c_buffer(buffer), *count, c_type(type), *from, *tag, c_comm(comm), &request));
  *handle = place_of(request);
}

FORTRAN(sendrecv, void *out, int *out_count, int *out_type, int *to, int *out_tag, void *in, int *in_count,
        int *in_type, int *from, int *in_tag, int *comm, int *status, ) {
  MPI_Status got = {0};
  answer(error, MPI_Sendrecv(c_buffer(out), *out_count, c_type(out_type), *to, *out_tag, c_buffer(in), *in_count,
                             c_type(in_type), *from, *in_tag, c_comm(comm), &got));
  fortran_status(&got, status, 0);
}

FORTRAN(sendrecv_replace, void *buffer, int *count, int *type, int *to, int *out_tag, int *from, int *in_tag,
        int *comm, int *status, ) {
  MPI_Status got = {0};
  answer(error, MPI_Sendrecv_replace(c_buffer(buffer), *count, c_type(type), *to, *out_tag, *from, *in_tag,
                                     c_comm(comm), &got));
  fortran_status(&got, status, 0);
}

FORTRAN(probe, int *from, int *tag, int *comm, int *status, ) {
  MPI_Status got = {0};
  answer(error, MPI_Probe(*from, *tag, c_comm(comm), &got));
  fortran_status(&got, status, 0);
}

FORTRAN(iprobe, int *from, int *tag, int *comm, int *found, int *status, ) {
  MPI_Status got = {0};
  answer(error, MPI_Iprobe(*from, *tag, c_comm(comm), found, &got));
  if (*found) fortran_status(&got, status, 0);
}

FORTRAN(barrier, int *comm, ) { answer(error, MPI_Barrier(c_comm(comm))); }

FORTRAN(bcast, void *buffer, int *count, int *type, int *root, int *comm, ) {
  answer(error, MPI_Bcast(c_buffer(buffer), *count, c_type(type), *root, c_comm(comm)));
}

FORTRAN(gather, void *out, int *out_count, int *out_type, void *in, int *in_count, int *in_type, int *root,
        int *comm, ) {
  answer(error, MPI_Gather(c_buffer(out), *out_count, c_type(out_type), c_buffer(in), *in_count, c_type(in_type),
                           *root, c_comm(comm)));
}

FORTRAN(allgather, void *out, int *out_count, int *out_type, void *in, int *in_count, int *in_type, int *comm, ) {
  answer(error, MPI_Allgather(c_buffer(out), *out_count, c_type(out_type), c_buffer(in), *in_count, c_type(in_type),
                              c_comm(comm)));
}

FORTRAN(alltoall, void *out, int *out_count, int *out_type, void *in, int *in_count, int *in_type, int *comm, ) {
  answer(error, MPI_Alltoall(c_buffer(out), *out_count, c_type(out_type), c_buffer(in), *in_count, c_type(in_type),
                             c_comm(comm)));
}

FORTRAN(alltoallv, void *out, int *out_counts, int *out_offsets, int *out_type, void *in, int *in_counts,
        int *in_offsets, int *in_type, int *comm, ) {
  answer(error, MPI_Alltoallv(c_buffer(out), out_counts, out_offsets, c_type(out_type), c_buffer(in), in_counts,
                              in_offsets, c_type(in_type), c_comm(comm)));
}

FORTRAN(reduce, void *operand, void *result, int *count, int *type, int *op, int *root, int *comm, ) {
  answer(error, MPI_Reduce(c_buffer(operand), c_buffer(result), *count, c_type(type), PMPI_Op_f2c(*op), *root,
                           c_comm(comm)));
}

FORTRAN(allreduce, void *operand, void *result, int *count, int *type, int *op, int *comm, ) {
  answer(error,
         MPI_Allreduce(c_buffer(operand), c_buffer(result), *count, c_type(type), PMPI_Op_f2c(*op), c_comm(comm)));
}

#define CONSTRUCT(name, ...)                             \
  MPI_Comm result = MPI_COMM_NULL;                       \
  answer(error, name(__VA_ARGS__, &result));             \
  *made = PMPI_Comm_c2f(result)

FORTRAN(comm_dup, int *comm, int *made, ) { CONSTRUCT(MPI_Comm_dup, c_comm(comm)); }

FORTRAN(comm_dup_with_info, int *comm, int *info, int *made, ) {
  CONSTRUCT(MPI_Comm_dup_with_info, c_comm(comm), PMPI_Info_f2c(*info));
}

FORTRAN(comm_create, int *comm, int *group, int *made, ) {
  CONSTRUCT(MPI_Comm_create, c_comm(comm), PMPI_Group_f2c(*group));
}

FORTRAN(comm_split, int *comm, int *colour, int *key, int *made, ) {
  CONSTRUCT(MPI_Comm_split, c_comm(comm), *colour, *key);
}

FORTRAN(comm_split_type, int *comm, int *kind, int *key, int *info, int *made, ) {
  CONSTRUCT(MPI_Comm_split_type, c_comm(comm), *kind, *key, PMPI_Info_f2c(*info));
}

FORTRAN(cart_create, int *comm, int *dimensions, int *sizes, int *periodic, int *reorder, int *made, ) {
  CONSTRUCT(MPI_Cart_create, c_comm(comm), *dimensions, sizes, periodic, *reorder != 0);
}

FORTRAN(cart_sub, int *comm, int *kept, int *made, ) { CONSTRUCT(MPI_Cart_sub, c_comm(comm), kept); }
