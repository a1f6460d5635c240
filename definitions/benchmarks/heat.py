"""Heat spreads over a torus. Each rank has a strip of it, and trades its edges with its neighbours in every step."""

import numpy as np
from mpi4py import MPI

ROWS, COLUMNS, STEPS = 256, 512, 500

world = MPI.COMM_WORLD
above, below = (world.rank - 1) % world.size, (world.rank + 1) % world.size
strip = np.random.default_rng(world.rank).random((ROWS + 2, COLUMNS))
inner = strip[1:-1]
heat = world.allreduce(inner.sum())

started = MPI.Wtime()
for _ in range(STEPS):
    world.Sendrecv(strip[1], above, recvbuf=strip[-1], source=below)
    world.Sendrecv(strip[-2], below, recvbuf=strip[0], source=above)
    inner += 0.2 * (strip[:-2] + strip[2:] + np.roll(inner, 1, 1) + np.roll(inner, -1, 1) - 4 * inner)
seconds = world.allreduce(MPI.Wtime() - started, MPI.MAX)

is_conserved = np.isclose(world.allreduce(inner.sum()), heat, rtol=1e-9)
if world.rank == 0:
    print(f"the steps took {seconds:.6f} s")
    print(f"heat is {'conserved' if is_conserved else 'lost'} on {world.size} ranks")
