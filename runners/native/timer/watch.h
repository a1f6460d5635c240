/* Finds the programs that do a launch's work, behind any wrapper. Include describe.h first.
 * A thread looks at the timer's descendants at growing intervals: about 20 times in the first second,
 * and in the end once in two seconds. Nothing is loaded into the program, and it is never stopped. */
#ifndef WATCH_H
#define WATCH_H

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { MOST_WORKERS = 64, MOST_PROCESSES = 256, MOST_LIBRARIES = 1024 };

#define SHORTEST_PAUSE_S 0.002
#define LONGEST_PAUSE_S 2.0
#define WAITING_WEIGHT 0.1 /* A process that waits, and not for a child, may be working through I/O. */

struct text {
  char *bytes;
  size_t size;
};

struct library {
  char *path;
  double first_seen;
};

/* All the processes that run one executable, with one script or none. */
struct worker {
  char path[PATH_MAX], script_path[PATH_MAX];
  int executable; /* These two are held open, as their files may be gone when they are hashed. */
  FILE *script;
  int looks;
  double first_seen, last_seen;
  double work, work_when_noted; /* seconds */
  struct text variables, state;
  struct library libraries[MOST_LIBRARIES];
  int library_count;
  unsigned long pages; /* the size of its mappings, when they were last read */
};

static struct worker workers[MOST_WORKERS];
static int worker_count;

static struct {
  pthread_t thread;
  int stop[2]; /* a pipe, whose closing ends the thread */
  int is_describing, has_mpi, found_mpi_library;
  char own_path[PATH_MAX];
  cpu_mask own_cpus;
  double elapsed, pause; /* at this look, and since the one before */
  struct sighting {
    int pid;
    double cpu;
    char operand[PATH_MAX];
    struct worker *worker;
  } seen[MOST_PROCESSES], seen_before[MOST_PROCESSES];
  int count, count_before;
} watch;

static double seconds_on(clockid_t clock) {
  struct timespec time;
  return clock_gettime(clock, &time) ? 0 : time.tv_sec + time.tv_nsec / 1e9;
}

static int read_link(const char *link, char *target, size_t room) {
  ssize_t length = readlink(link, target, room - 1);
  target[length > 0 ? length : 0] = 0;
  return length > 0;
}

/* The text ends with a zero byte that `size` does not count. */
static struct text read_whole(const char *path) {
  struct text text = {0};
  char part[4096];
  FILE *out = open_memstream(&text.bytes, &text.size);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  for (ssize_t length; out && file >= 0 && (length = read(file, part, sizeof part)) > 0;) fwrite(part, length, 1, out);
  if (file >= 0) close(file);
  if (out) fclose(out);
  return text;
}

/* What the look before saw of the process. */
static const struct sighting *earlier_sighting(int pid) {
  static const struct sighting none;
  for (int i = 0; i < watch.count_before; i++)
    if (watch.seen_before[i].pid == pid) return &watch.seen_before[i];
  return &none;
}

static void add_children_of_thread(int pid, int thread) {
  char name[64], text[4096];
  snprintf(name, sizeof name, "task/%d/children", thread);
  read_file(file_of(pid, name), text, sizeof text);
  char *rest = text;
  for (int child; watch.count < MOST_PROCESSES && (child = strtol(rest, &rest, 10)) > 0;)
    watch.seen[watch.count++].pid = child;
}

/* Adds the children to the processes of this look, and returns their number.
 * A busy process may have hundreds of threads, and is no wrapper, so only its first is asked. */
static int add_children(int pid, int is_busy) {
  int before = watch.count;
  DIR *threads = is_busy ? NULL : opendir(file_of(pid, "task"));
  if (!threads) add_children_of_thread(pid, pid);
  int asked = 0;
  for (struct dirent *entry; threads && asked < 16 && (entry = readdir(threads));)
    if (atoi(entry->d_name)) add_children_of_thread(pid, atoi(entry->d_name)), asked++;
  if (threads) closedir(threads);
  return watch.count - before;
}

/* Finds or adds the worker of a process that runs the executable `path`. */
static struct worker *find_worker(const struct sighting *process, const char *path) {
  char name[PATH_MAX + 32], script_path[PATH_MAX] = "";
  snprintf(name, sizeof name, "/proc/%d/%s/%s", process->pid, *process->operand == '/' ? "root" : "cwd", process->operand);
  FILE *script = *process->operand ? open_script(name) : NULL;
  if (script) strcpy(script_path, process->operand);
  struct worker *worker = workers;
  while (worker < workers + worker_count && (strcmp(worker->path, path) || strcmp(worker->script_path, script_path)))
    worker++;
  int is_known = worker < workers + worker_count;
  if (!is_known && worker_count < MOST_WORKERS &&
      (worker->executable = open(file_of(process->pid, "exe"), O_PATH | O_CLOEXEC)) >= 0) {
    strcpy(worker->path, path);
    strcpy(worker->script_path, script_path);
    worker->script = script;
    worker->first_seen = watch.elapsed;
    worker_count++;
    return worker;
  }
  if (script) fclose(script);
  return is_known ? worker : NULL;
}

/* Returns NULL if the process has ended, or is a copy of the timer that has not yet started its program. */
static struct worker *worker_of(struct sighting *process, const struct sighting *before) {
  char path[PATH_MAX];
  if (!read_link(file_of(process->pid, "exe"), path, sizeof path) || !strcmp(path, watch.own_path) ||
      !read_first_operand(process->pid, process->operand, sizeof process->operand))
    return NULL;
  if (before->worker && !strcmp(before->worker->path, path) && !strcmp(before->operand, process->operand))
    return before->worker;
  return find_worker(process, path);
}

/* If a process has ended or become another program while it was read, what was read is not whole, or not its own. */
static int still_runs(const struct worker *worker, int pid) {
  char path[PATH_MAX];
  return read_link(file_of(pid, "exe"), path, sizeof path) && !strcmp(path, worker->path);
}

/* A wrapper may have moved the program. With OMP_PROC_BIND, each of its threads has only a part of its CPUs. */
static void describe_other_cpus(FILE *out, int pid) {
  cpu_mask all = {0}, one;
  DIR *threads = opendir(file_of(pid, "task"));
  for (struct dirent *entry; threads && (entry = readdir(threads));)
    if (atoi(entry->d_name) && !sched_getaffinity(atoi(entry->d_name), sizeof one, one))
      CPU_OR_S(sizeof all, all, all, one);
  if (threads) closedir(threads);
  if (CPU_EQUAL_S(sizeof all, all, watch.own_cpus)) return;
  const char *separator = "placement\tCPU masks\t";
  for (int cpu = 0; cpu < MAX_CPUS; cpu++)
    if (CPU_ISSET_S(cpu, sizeof all, all)) fprintf(out, "%s%d", separator, cpu), separator = ",";
  if (*separator == ',') fputc('\n', out);
}

static void note_process(struct worker *worker, int pid) {
  struct text variables = read_whole(file_of(pid, "environ")), state = {0};
  FILE *out = watch.is_describing ? open_memstream(&state.bytes, &state.size) : NULL;
  if (out) {
    describe_state(out, pid);
    describe_other_cpus(out, pid);
    fclose(out);
  }
  if (!still_runs(worker, pid)) {
    free(variables.bytes), free(state.bytes);
    return;
  }
  free(worker->variables.bytes), free(worker->state.bytes);
  worker->variables = variables, worker->state = state;
  worker->work_when_noted = worker->work;
}

static void add_library(struct worker *worker, const char *path) {
  watch.found_mpi_library |= watch.has_mpi && strstr(path, "/libmpi");
  for (int i = 0; i < worker->library_count; i++)
    if (!strcmp(worker->libraries[i].path, path)) return;
  char *copy = worker->library_count < MOST_LIBRARIES ? strdup(path) : NULL;
  if (copy) worker->libraries[worker->library_count++] = (struct library){copy, watch.elapsed};
}

static void note_libraries(struct worker *worker, int pid) {
  char size[32];
  if (!read_file(file_of(pid, "statm"), size, sizeof size) || strtoul(size, NULL, 10) == worker->pages) return;
  struct text maps = read_whole(file_of(pid, "maps"));
  if (still_runs(worker, pid)) {
    worker->pages = strtoul(size, NULL, 10);
    for (char *rest = maps.bytes, *line; (line = strsep(&rest, "\n"));) {
      const char *path = mapped_library(line);
      if (path) add_library(worker, path);
    }
  }
  free(maps.bytes);
}

static void look_at(struct sighting *process) {
  const struct sighting *before = earlier_sighting(process->pid);
  clockid_t clock;
  process->cpu = clock_getcpuclockid(process->pid, &clock) ? 0 : seconds_on(clock);
  double cpu = process->cpu > before->cpu ? process->cpu - before->cpu : 0;
  int children = add_children(process->pid, cpu > watch.pause / 4);
  struct worker *worker = process->worker = worker_of(process, before);
  if (!worker) return;
  worker->work += cpu + (children ? 0 : WAITING_WEIGHT * watch.pause);
  worker->looks += worker->last_seen < watch.elapsed;
  worker->last_seen = watch.elapsed;
  /* Of several processes of one executable, such as a shell, this keeps the one that works. */
  if (worker->work > 4 * worker->work_when_noted) note_process(worker, process->pid);
  note_libraries(worker, process->pid);
}

static void look(void) {
  memcpy(watch.seen_before, watch.seen, watch.count * sizeof *watch.seen);
  watch.count_before = watch.count;
  watch.count = 0;
  add_children_of_thread(getpid(), getpid());
  for (int i = 0; i < watch.count; i++) look_at(&watch.seen[i]); /* The list grows by each one's children. */
}

/* Where the rank has the node to itself, the thread takes a CPU that the program does not have, if there is one. */
static void leave_the_programs_cpus(void) {
  cpu_mask others;
  memset(others, 0xff, sizeof others);
  CPU_XOR_S(sizeof others, others, others, watch.own_cpus);
  if (atoi(variable("HPCC_STUDY_PPN")) == 1) sched_setaffinity(0, sizeof others, others);
}

/* An MPI library means that the recorder will describe the process, so the thread ends before MPI_Init has. */
static void *keep_watching(void *unused) {
  leave_the_programs_cpus();
  struct pollfd stop = {.fd = watch.stop[0], .events = POLLIN};
  double started = seconds_on(CLOCK_MONOTONIC);
  while (!watch.found_mpi_library) {
    double pause = watch.elapsed / 3;
    if (pause < SHORTEST_PAUSE_S) pause = SHORTEST_PAUSE_S;
    if (pause > LONGEST_PAUSE_S) pause = LONGEST_PAUSE_S;
    if (poll(&stop, 1, pause * 1000) > 0) break;
    watch.pause = seconds_on(CLOCK_MONOTONIC) - started - watch.elapsed;
    watch.elapsed += watch.pause;
    look();
  }
  return unused;
}

/* Returns 0 if it cannot watch, as when /proc is that of another namespace of process ids. */
static int begin_watch(void) {
  char own_id[32];
  if (!read_link("/proc/self", own_id, sizeof own_id) || atoi(own_id) != getpid()) return 0;
  if (pipe2(watch.stop, O_CLOEXEC)) return 0;
  read_link("/proc/self/exe", watch.own_path, sizeof watch.own_path);
  sched_getaffinity(0, sizeof watch.own_cpus, watch.own_cpus);
  watch.is_describing = description_is_asked();
  watch.has_mpi = getenv("HPCC_STUDY_RECORDER") != NULL;
  /* Signals are for the timer's own thread. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int failed = pthread_create(&watch.thread, NULL, keep_watching, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return !failed;
}

static void end_watch(void) {
  close(watch.stop[1]);
  pthread_join(watch.thread, NULL);
  close(watch.stop[0]);
}

#endif
