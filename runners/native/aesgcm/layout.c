/* Typed buffers as plain bytes: used in place where they are contiguous, and packed otherwise.
 * All nodes are taken to represent data alike. */
#include "aesgcm.h"

#include <limits.h>

static MPI_Comm self;

void layout_start(void) { PMPI_Comm_dup(MPI_COMM_SELF, &self); }

size_t bytes_of(int count, MPI_Datatype type) {
  if (count < 0) fail("a message of %d elements", count);
  MPI_Count size;
  PMPI_Type_size_x(type, &size);
  return (size_t)count * (size_t)size;
}

static MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower, extent;
  PMPI_Type_get_extent(type, &lower, &extent);
  return extent;
}

void *element(const void *buffer, MPI_Aint index, MPI_Datatype type) {
  return (char *)buffer + index * extent_of(type);
}

static int combiner_of(MPI_Datatype type) {
  int integers, addresses, types, combiner;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  return combiner;
}

/* Having no gaps is not enough: a derived type may list its elements in any order. */
static bool is_contiguous(MPI_Datatype type) {
  int combiner = combiner_of(type), count;
  if (combiner == MPI_COMBINER_NAMED) return bytes_of(1, type) == (size_t)extent_of(type);
  if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP) return false;
  MPI_Aint unused;
  MPI_Datatype inner;
  PMPI_Type_get_contents(type, combiner == MPI_COMBINER_CONTIGUOUS, 0, 1, &count, &unused, &inner);
  bool contiguous = is_contiguous(inner);
  if (combiner_of(inner) != MPI_COMBINER_NAMED) PMPI_Type_free(&inner);
  return contiguous;
}

/* How many elements of `each` bytes to convert next: MPI_Pack counts bytes in an int. */
static int batch(size_t bytes_left, size_t each) {
  if (each > INT_MAX) fail("one element of a derived datatype holds %zu bytes; at most %d can be packed", each, INT_MAX);
  return (int)((bytes_left < INT_MAX ? bytes_left : INT_MAX) / each);
}

static void pack(const void *buffer, MPI_Datatype type, char *bytes, size_t size) {
  size_t each = bytes_of(1, type);
  for (size_t done = 0; done < size;) {
    int count = batch(size - done, each), position = 0;
    const void *from = element(buffer, done / each, type);
    if (from == MPI_BOTTOM) /* which MPICH 4.0 does not pack */
      copy_typed(from, count, type, bytes + done, (int)(count * each), MPI_PACKED);
    else
      PMPI_Pack(from, count, type, bytes + done, (int)(count * each), &position, self);
    done += count * each;
  }
}

static void unpack(const char *bytes, size_t size, void *buffer, MPI_Datatype type) {
  size_t each = bytes_of(1, type);
  for (size_t done = 0; done < size;) {
    int count = batch(size - done, each), position = 0;
    void *to = element(buffer, done / each, type);
    if (!count) { /* a message may end within an element, which only a receive can take */
      PMPI_Sendrecv(bytes + done, (int)(size - done), MPI_PACKED, 0, 0, to, 1, type, 0, 0, self, MPI_STATUS_IGNORE);
      return;
    }
    if (to == MPI_BOTTOM)
      copy_typed(bytes + done, (int)(count * each), MPI_PACKED, to, count, type);
    else
      PMPI_Unpack(bytes + done, (int)(count * each), &position, to, count, type, self);
    done += count * each;
  }
}

Layout layout_for_send(const void *buffer, int count, MPI_Datatype type, bool snapshot) {
  Layout layout = {.bytes = (char *)buffer, .size = bytes_of(count, type), .type = MPI_DATATYPE_NULL};
  if (layout.size && (snapshot || !is_contiguous(type))) {
    layout.copied = true;
    layout.bytes = allocate(layout.size);
    pack(buffer, type, layout.bytes, layout.size);
  }
  return layout;
}

Layout layout_for_receive(void *buffer, int count, MPI_Datatype type) {
  Layout layout = {.bytes = buffer, .size = bytes_of(count, type), .target = buffer, .type = MPI_DATATYPE_NULL};
  if (layout.size && !is_contiguous(type)) {
    layout.copied = true;
    layout.bytes = allocate(layout.size);
    PMPI_Type_dup(type, &layout.type); /* the program may free its own before the message comes */
  }
  return layout;
}

void layout_finish(Layout *layout, size_t received) {
  if (layout->type != MPI_DATATYPE_NULL) {
    unpack(layout->bytes, received, layout->target, layout->type);
    PMPI_Type_free(&layout->type);
  }
  if (layout->copied) free(layout->bytes);
}

void copy_typed(const void *from, int from_count, MPI_Datatype from_type, void *to, int to_count,
                MPI_Datatype to_type) {
  PMPI_Sendrecv(from, from_count, from_type, 0, 0, to, to_count, to_type, 0, 0, self, MPI_STATUS_IGNORE);
}
