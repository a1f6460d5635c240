/* This file takes the place of b_eff's object file. Its macros change the arguments of four calls, for two reasons.
 *
 * b_eff asks the clock how much to do, so that a slower runtime would do less. Here only the cell decides.
 *
 * It also spends nearly all its time on three trials of the bandwidth of ten randomly ordered rings. Up to three ranks
 * form only one ring, so those ten are repetitions too. Where the launches take turns, the rounds repeat it instead. */
#include <hpcc.h>

#include "record.h"

extern double wtick;

static int world_size(void) {
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

static int repetitions(int usual) { return record_takes_turns() && world_size() <= 3 ? 1 : usual; }

/* b_eff repeats a trial with a longer loop until it takes ten ticks of the clock, and takes a tick for 1 us at least.
 * With the true tick, it does so only where the clock cannot time the trial. */
static int with_true_tick(int loops) {
  double tick = MPI_Wtick();
  if (tick > 0 && tick < wtick) wtick = tick;
  return loops;
}

/* Within one node, b_eff would lengthen the loop of a ring of short messages to about this. */
static int ring_loops(int usual) {
  const char *ppn = getenv("HPCC_STUDY_PPN");
  return ppn && atoi(ppn) < world_size() ? usual : 32;
}

/* Each macro also meets its function's definition, where the argument begins with `int`. */
#define COUNT_int int
#define COUNT_8 8
#define COUNT_30 30
#define COUNT_3 repetitions(3)
#define COUNT_10 repetitions(10)
#define RING_LOOPS_int int
#define RING_LOOPS_5 ring_loops(5)
#define RING_LOOPS_2 2
#define ring_lat_bw_loop(length, trials, loops, rings, result) \
  ring_lat_bw_loop(length, COUNT_##trials, RING_LOOPS_##loops, COUNT_##rings, result)

#define PAIR_LOOPS_int int
#define PAIR_LOOPS_8 with_true_tick(8)
#define PAIR_LOOPS_1 1
#define cross_ping_pong_controlled(seconds, length, loops, ...) \
  cross_ping_pong_controlled(seconds, length, PAIR_LOOPS_##loops, __VA_ARGS__)

/* Its one square root gives the number of ranks that play ping-pong, from the pairs that would fit in 10 or 30 s.
 * On gigabit Ethernet, that is about this many. */
#undef sqrt
#define sqrt(pairs) 16

#include <src/bench_lat_bw_1.5.2.c>
