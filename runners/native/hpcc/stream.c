/* STREAM keeps its best times in static variables, so a later round would report the best of all rounds so far.
 * This file takes the place of its object file, and adds a way to clear them. No other section keeps a result. */
#include <STREAM/stream.c>

void forget_stream_times(void) {
  for (size_t i = 0; i < sizeof mintime / sizeof *mintime; i++) {
    mintime[i] = FLT_MAX;
    avgtime[i] = maxtime[i] = 0;
  }
}
