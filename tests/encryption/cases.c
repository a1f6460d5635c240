/* Usage: cases CASE [NAME...]. Small programs for two ranks, most of which the library must stop. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define CASE(name) if (!strcmp(argv[1], name))

static const char MARKER[16] = "PLAIN-TEXT-MARK";
static char data[1 << 20];

/* Calls each named function in a process of its own, and prints how that ended. */
static int call_each(char **names) {
  for (int status; *names; names++) {
    if (!fork()) _exit(((int (*)(void))dlsym(RTLD_DEFAULT, *names))());
    wait(&status);
    dprintf(1, "%s %d\n", *names, status);
  }
  return 0;
}

static void send_to_everyone(int rank) {
  static char all[2 * sizeof data];
  for (size_t i = 0; i < sizeof data; i += sizeof MARKER) memcpy(data + i, MARKER, sizeof MARKER);
  if (rank == 0) MPI_Send(data, sizeof data, MPI_CHAR, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE), dprintf(1, "delivered\n");
  MPI_Allgather(data, 64, MPI_CHAR, all, 64, MPI_CHAR, WORLD);
  MPI_Alltoall(data, sizeof data / 2, MPI_CHAR, all, sizeof data / 2, MPI_CHAR, WORLD);
  MPI_Allreduce(data, all, 64, MPI_BYTE, MPI_BOR, WORLD);
}

int main(int argc, char **argv) {
  int rank, level;
  MPI_Request request;
  MPI_Comm comm;
  MPI_Win window;
  MPI_File file;
  MPI_Message message;
  CASE("call-each") return call_each(argv + 2);
  CASE("own-init") return PMPI_Init(&argc, &argv) || PMPI_Finalize();

  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  CASE("traffic") send_to_everyone(rank);
  CASE("threads") dprintf(1, "serialized %d\n", level == MPI_THREAD_SERIALIZED);
  CASE("both-send-first") {
    MPI_Send(data, 65400, MPI_CHAR, !rank, 0, WORLD);
    MPI_Recv(data, 65400, MPI_CHAR, !rank, 0, WORLD, MPI_STATUS_IGNORE);
  }
  CASE("split") MPI_Comm_split(WORLD, 0, rank, &comm);
  CASE("truncate") MPI_Sendrecv(data, 9, MPI_CHAR, !rank, 0, data + 9, 8, MPI_CHAR, !rank, 0, WORLD, MPI_STATUS_IGNORE);
  CASE("no-such-rank") MPI_Send(data, 1, MPI_CHAR, 2, 0, WORLD);
  CASE("own-communicator") PMPI_Comm_dup(WORLD, &comm), MPI_Barrier(comm);
  CASE("late-shmem") dlopen("liboshmem.so", RTLD_LAZY);
  CASE("MPI_Scan") MPI_Scan(&rank, &level, 1, MPI_INT, MPI_SUM, WORLD);
  CASE("MPI_Ibcast") MPI_Ibcast(data, 1, MPI_CHAR, 0, WORLD, &request);
  CASE("MPI_Send_init") MPI_Send_init(data, 1, MPI_CHAR, !rank, 0, WORLD, &request);
  CASE("MPI_Win_create") MPI_Win_create(data, 8, 1, MPI_INFO_NULL, WORLD, &window);
  CASE("MPI_File_open") MPI_File_open(WORLD, "file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  CASE("MPI_Improbe") MPI_Improbe(!rank, 0, WORLD, &level, &message, MPI_STATUS_IGNORE);
  CASE("MPI_Comm_spawn") MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &comm, MPI_ERRCODES_IGNORE);
  MPI_Finalize();
  dprintf(1, "finished\n");
  return 0;
}
