/* A program of the suite's that is slow to start stays for all rounds. Include worker.h first.
 * HPCC_STUDY_RESIDENT then holds a socket. The program runs a round for each byte that it reads there, answers with
 * a byte, and ends when the socket closes. Its use of resources is not recorded, as that would include its start. */
#ifndef RESIDENT_H
#define RESIDENT_H

#include <sys/socket.h>

#define RESIDENT "HPCC_STUDY_RESIDENT"

static pid_t resident;
static int to_resident;

static void start_resident(char **command, int output) {
  int ends[2];
  start_watching();
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (resident = fork()) < 0) {
    perror("hpcc-study: cannot start the program");
    exit(1);
  }
  if (!resident) {
    char number[16];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO), dup2(output, STDERR_FILENO);
    snprintf(number, sizeof number, "%d", dup(ends[1]));
    setenv(RESIDENT, number, 1);
    execvp(*command, command);
    perror(*command);
    _exit(127);
  }
  close(ends[1]);
  to_resident = ends[0];
}

/* Returns the program's exit status. */
static int end_resident(void) {
  int how = 0;
  close(to_resident);
  waitpid(resident, &how, 0);
  resident = 0;
  return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
}

/* Returns 0, or the exit status of a program that has ended instead. */
static int run_resident_round(char **command, int output, double *elapsed) {
  double started = seconds_on(CLOCK_MONOTONIC);
  if (!resident) start_resident(command, output);
  char byte = 'r', name[16];
  int has_answered = send(to_resident, &byte, 1, MSG_NOSIGNAL) == 1 && read(to_resident, &byte, 1) == 1;
  *elapsed = seconds_on(CLOCK_MONOTONIC) - started;
  stop_watching(resident);
  snprintf(name, sizeof name, "%d", resident);
  waited_by_programs = queue_wait(name);
  return has_answered ? 0 : end_resident() ?: 1;
}

#endif
