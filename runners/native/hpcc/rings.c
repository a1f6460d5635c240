/* b_eff spends nearly all its time on the bandwidth of ten randomly ordered rings. Up to three ranks form only one
 * ring, so those ten are repetitions. Where the launches take turns, the rounds repeat it instead.
 * This file takes the place of b_eff's object file. Its macro changes that one argument of one call. */
int random_rings(int usual);

#define RINGS_int int
#define RINGS_30 30
#define RINGS_10 random_rings(10)
#define ring_lat_bw_loop(length, trials, loops, rings, result) ring_lat_bw_loop(length, trials, loops, RINGS_##rings, result)

#include <src/bench_lat_bw_1.5.2.c>
