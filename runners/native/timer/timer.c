/* Usage: timer PROGRAM [ARGUMENT...]
 * Starts a user's program inside the runtime, and times it from its start to its end.
 * Where launches take turns, it starts the program once in each, or stops and continues it (slices.h).
 * One that is slow to start may stay for all its rounds (resident.h).
 * An MPI program gets the recorder preloaded.
 * Each process writes a record of its own, since appending to one file is not safe across nodes. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "../record/process.h"
#include "../record/describe.h"
#include "../record/records_folder.h"
#include "../record/turns.h"
#include "../record/usage.h"
#include "background.h"
#include "executable.h"
#include "files.h"
#include "role.h"
#include "secrets.h"
#include "worker.h"
#include "resident.h"
#include "slices.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

/* Wait until all of this node's processes are here, as MPI_Init does. They then load the node together, and
 * none ends before the last has joined a namespace that they share. Returns a file that each holds a lock on. */
static int start_together(void) {
  char name[PATH_MAX], bells_name[PATH_MAX + 8];
  snprintf(name, sizeof name, "%s/barrier-%s", variable("HPCC_STUDY_TMP"), variable("HPCC_STUDY_STEP"));
  int file = open(name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file < 0 || flock(file, LOCK_SH)) return -1;

  /* Each adds a byte to the file. The last wakes the others through a pipe, unless their runtime cannot share one. */
  snprintf(bells_name, sizeof bells_name, "%s.bell", name);
  mkfifo(bells_name, 0600);
  struct pollfd bell = {open(bells_name, O_RDWR | O_CLOEXEC), POLLIN, 0};
  int ppn = processes_a_node();
  if (write(file, "x", 1) != 1) return file;
  for (double deadline = now() + 60; lseek(file, 0, SEEK_END) < ppn && now() < deadline;)
    if (poll(&bell, 1, ppn) > 0) break;
  if (bell.fd >= 0) dprintf(bell.fd, "x"), close(bell.fd);
  return file;
}

static pid_t timer_id;

static void write_record(const char *program, const double *elapsed, int rounds, int status) {
  char name[64], path[PATH_MAX];
  snprintf(name, sizeof name, "launch-process-%.20s.txt", variable("HPCC_STUDY_RANK"));
  FILE *out = fopen(record_path(path, name), "w");
  if (out) {
    cpu_mask cpus = {0};
    sched_getaffinity(0, sizeof cpus, cpus);
    fprintf(out, "status\t%d\n", status);
    print_round_times(out, elapsed, rounds);
    fputs("rank\t", out);
    print_place(out, cpus);
    fprintf(out, "\t%s\t0", variable("OMP_NUM_THREADS"));
    print_gpus(out);
    fputc('\n', out);
    print_root(out);
    print_usage(out, 0, timer_id);
    fputs("\nmpi\t\n", out);
    print_memlock(out);
    print_background(out);
    print_worker(out, program);
    fputs("end\n", out);
  }
  if (!out || fclose(out)) perror("hpcc-study: cannot write this process's record");
}

/* In rounds, each process has an output file of its own, since only there do its lines stay in order. */
static int open_output(void) {
  char name[64], path[PATH_MAX];
  snprintf(name, sizeof name, "launch-process-%.20s.log", variable("HPCC_STUDY_RANK"));
  return open(record_path(path, name), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
}

static int last_signal;

/* Wait until `child` has ended, and leave it unreaped. Orphans that end before it are reaped, as init would. */
static int await_end(pid_t child) {
  siginfo_t ended;
  while (!waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT)) {
    if (ended.si_pid == child) return 1;
    waitpid(ended.si_pid, NULL, 0);
  }
  return 0;
}

/* For a cold start, notes the times of day at which the program began and ended, and whether the files that were added
 * to the image are there. The program has just ended, after so long. */
static void note_start(double elapsed) {
  const char *folder = getenv("HPCC_STUDY_STARTED");
  if (!folder) return;
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  double ended = time.tv_sec + time.tv_nsec / 1e9;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%.20s", folder, variable("HPCC_STUDY_RANK"));
  FILE *out = fopen(path, "w");
  if (out) fprintf(out, "%.6f %.6f %d\n", ended - elapsed, ended, !access(variable("HPCC_STUDY_ADDED"), F_OK));
  if (!out || fclose(out)) perror("hpcc-study: cannot note when the program began");
}

/* Returns the program's exit status. `output` is -1 if the program prints where we do. */
static int run(char **command, int output, double *elapsed) {
  if (slices.is_on) prepare_sliced_run();
  start_watching();
  start_usage(0, 0);
  double started = now();
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL); /* Some runtimes leave it ignored, and a pipeline would then end otherwise. */
    if (output >= 0) dup2(output, STDOUT_FILENO), dup2(output, STDERR_FILENO);
    if (slices.is_on) start_on_common_cpu();
    execvp(*command, command);
    perror(*command);
    _exit(127);
  }
  if (child > 0 && slices.is_on) await_end_in_slices(child);
  if (child < 0 || !await_end(child)) {
    perror("hpcc-study: cannot start the program");
    exit(1);
  }
  *elapsed = now() - started - slices.stopped_s;
  note_start(*elapsed);
  if (slices.is_on) end_sliced_run();
  stop_watching(child);
  char name[16];
  snprintf(name, sizeof name, "%d", child);
  double waited = queue_wait(name); /* It can be read only until the child is reaped. */
  waited_by_programs += waited;
  int how = 0;
  waitpid(child, &how, 0);
  stop_usage(0, waited);
  last_signal = WIFEXITED(how) ? 0 : WTERMSIG(how);
  return last_signal ? 128 + last_signal : WEXITSTATUS(how);
}

/* An image may set these variables too, so they are extended here, inside it. */
static void extend(const char *name, const char *before, const char *after) {
  const char *old = getenv(name);
  char *joined;
  if (!old || !*old)
    setenv(name, *before ? before : after, 1);
  else if (asprintf(&joined, "%s:%s", *before ? before : old, *before ? old : after) >= 0)
    setenv(name, joined, 1);
}

/* The recorder in `folder` times the program. Our own record is for a program that the recorder cannot see into. */
static int run_with_mpi(char **command, const char *folder) {
  char library[PATH_MAX];
  snprintf(library, sizeof library, "%s/librecord.so", folder);
  /* By its path it is found even if a wrapper sets the library path. But the loader splits a path at spaces. */
  extend("LD_PRELOAD", strpbrk(library, " :") ? "librecord.so" : library, "");
  extend("LD_LIBRARY_PATH", "", folder);
  char pid[16];
  snprintf(pid, sizeof pid, "%d", timer_id);
  setenv("HPCC_STUDY_TIMER", pid, 1);
  if (slices.is_on) {
    adopt_orphans();
    if (!open_turns()) refuse_slices("cannot reach the relay in {tmp}", strerror(errno));
    if (!has_static_mpi(*command)) slice_after_mpi_start();
  }
  double elapsed;
  int status = run(command, -1, &elapsed);
  char path[PATH_MAX];
  if (!status && access(record_path(path, "record.txt"), F_OK)) write_record(*command, &elapsed, 1, status);
  if (!status && slices.is_on) await_round();
  if (last_signal) signal(last_signal, SIG_DFL), raise(last_signal); /* The launcher then names the signal. */
  return status;
}

/* Runs a round in each turn, or several in a sustained one, until the relay ends the launch. Returns the exit status,
 * or -1 if a round would not start from the same files as the first. */
static int run_rounds(char **command, int output, double *elapsed, int *rounds) {
  int status = 0;
  for (int follows_another = 0; !status && await_round() && *rounds < MAX_ROUNDS; follows_another = sustained_left > 1) {
    /* Files are removed only on a single node. On several they are only checked, and once in a turn is enough. */
    int is_alone = !last_wake_up.has_other_nodes;
    if (follows_another && is_alone && !await_relay(AT_BARRIER)) break;
    if (*rounds && !place_on_node() && (is_alone || !follows_another) && !restore_files(is_alone)) return -1;
    if (!await_relay(AT_BARRIER)) break;
    dprintf(output, ROUND_LINE, *rounds + 1);
    if (getenv(RESIDENT) && !slices.is_on) {
      status = run_resident_round(command, output, &elapsed[(*rounds)++]);
    } else {
      status = run(command, output, &elapsed[(*rounds)++]);
      await_background(now);
    }
  }
  return resident ? end_resident() : status;
}

int main(int argc, char **argv) {
  timer_id = getpid();
  if (argc < 2) {
    fputs("Usage: timer PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  signal(SIGCHLD, SIG_DFL); /* If it were ignored, the program's exit status would be lost. */
  fill_words(argv + 1, INSIDE_MARK);
  begin_slices();
  if (getenv("HPCC_STUDY_RECORDER")) return run_with_mpi(argv + 1, getenv("HPCC_STUDY_RECORDER"));
  if (getenv("HPCC_STUDY_ROLE")) begin_role(argv + 1);
  if (getenv("HPCC_STUDY_HELPS")) return help(argv + 1);
  static double elapsed[MAX_ROUNDS];
  adopt_orphans();
  int barrier = start_together(), rounds = 0, status = 0, output;
  /* The first process of each node looks after the files. */
  if (turns_are_asked() && open_turns() && (output = open_output()) >= 0 && (place_on_node() || remember_files())) {
    if ((status = run_rounds(argv + 1, output, elapsed, &rounds)) < 0) return 1;
  } else {
    if (slices.is_on) refuse_slices("cannot use its folder or {tmp}", strerror(errno));
    status = run(argv + 1, -1, &elapsed[rounds++]);
    await_background(now);
  }
  write_record(argv[1], elapsed, rounds, status);
  if (barrier >= 0 && !status) flock(barrier, LOCK_EX); /* This waits, using no CPU, until the others are done. */
  return status;
}
