/* Finds the variables that an image's entrypoint gives to the program that it starts. It runs inside the image,
 * and writes files of NUL-separated entries into the folder of its own executable.
 *
 *   entry note NAME                   writes its own variables to NAME
 *   entry                             the same, to `asked`: an entrypoint that runs its argument ends here
 *   entry follow SECONDS COMMAND...   runs COMMAND, and writes the variables of the last program that a shell
 *                                     started to `last`, and its arguments to `last-arguments`. That serves
 *                                     an entrypoint that starts its own application. At the time limit it
 *                                     writes `late`, and if COMMAND fails, `failed`.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PIDS = 1 << 22 };

static int folder;
static bool runs_shell[MOST_PIDS];

static int create(const char *name) { return openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600); }

static int note(const char *name) {
  int file = create(name);
  for (char **entry = environ; *entry; entry++)
    if (write(file, *entry, strlen(*entry) + 1) < 0) return 1;
  return close(file) != 0;
}

static void copy_from_proc(pid_t pid, const char *source, const char *name) {
  char path[64], bytes[4096];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, source);
  int from = open(path, O_RDONLY);
  if (from < 0) return;
  int to = create(name);
  ssize_t count;
  while ((count = read(from, bytes, sizeof bytes)) > 0)
    if (write(to, bytes, (size_t)count) != count) break;
  close(from);
  close(to);
}

static bool is_shell(pid_t pid) {
  static const char *const shells[] = {"sh", "dash", "bash", "ash", "busybox", "ksh", "zsh", "csh", "tcsh", "env"};
  char path[64], program[PATH_MAX] = "";
  snprintf(path, sizeof path, "/proc/%d/exe", pid);
  if (readlink(path, program, sizeof program - 1) < 0) return false;
  for (size_t i = 0; i < sizeof shells / sizeof *shells; i++)
    if (!strcmp(basename(program), shells[i])) return true;
  return false;
}

static void give_up(int signal_number) {
  (void)signal_number;
  create("late");
  _exit(0); /* The processes that are still there end with the container's PID namespace. */
}

static int follow(unsigned seconds, char **command) {
  pid_t first = fork();
  if (first < 0) return 1;
  if (first == 0) {
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL)) create("untraced");
    execvp(command[0], command);
    _exit(127);
  }
  signal(SIGALRM, give_up);
  alarm(seconds);

  const long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  int status;
  pid_t pid;
  while ((pid = waitpid(-1, &status, __WALL)) > 0) {
    if (!WIFSTOPPED(status)) {
      if (pid != first) continue;
      if (status) create("failed");
      break;
    }
    if (status >> 16 == PTRACE_EVENT_EXEC && runs_shell[pid]) {
      copy_from_proc(pid, "environ", "last");
      copy_from_proc(pid, "cmdline", "last-arguments");
    }
    runs_shell[pid] = is_shell(pid);
    long to_deliver = WSTOPSIG(status);
    if (to_deliver == SIGTRAP || to_deliver == SIGSTOP) to_deliver = 0; /* These come from the tracing. */
    ptrace(PTRACE_SETOPTIONS, pid, NULL, options);
    ptrace(PTRACE_CONT, pid, NULL, to_deliver);
  }
  return 0;
}

int main(int count, char **words) {
  folder = open(dirname(words[0]), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (count == 3 && !strcmp(words[1], "note")) return note(words[2]);
  if (count > 3 && !strcmp(words[1], "follow")) return follow((unsigned)atoi(words[2]), words + 3);
  return note("asked");
}
