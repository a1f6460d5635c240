/* b_eff spends nearly all its time on three trials of the bandwidth of ten randomly ordered rings. Up to three ranks form
 * only one ring, so those ten are repetitions too. Where the launches take turns, the rounds repeat it instead.
 * This file takes the place of b_eff's object file. Its macro changes those two arguments of one call. */
int repetitions(int usual);

#define COUNT_int int
#define COUNT_8 8
#define COUNT_30 30
#define COUNT_3 repetitions(3)
#define COUNT_10 repetitions(10)
#define ring_lat_bw_loop(length, trials, loops, rings, result) \
  ring_lat_bw_loop(length, COUNT_##trials, loops, COUNT_##rings, result)

#include <src/bench_lat_bw_1.5.2.c>
