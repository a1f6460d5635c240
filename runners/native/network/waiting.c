/* Wakes an srun in a pod whose step waits for another to end.
 *
 * The controller would do that, but it calls the node's address, and srun listens in the pod. Left alone, srun asks
 * again only after minutes. Any connection to its socket makes it ask at once, so a thread makes one now and then. */
#define _GNU_SOURCE
#include "waiting.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#define FILES 256 /* srun has only a few open at this point. */
#define FIRST_PAUSE_US 500000
#define LONGEST_PAUSE_US 5000000

static atomic_int has_step;

/* Each request for a step has a new socket. Returns the port of the latest, or 0. */
static in_port_t listening_port(void) {
  for (int file = FILES - 1; file > STDERR_FILENO; file--) {
    int listens = 0;
    struct sockaddr_in6 address = {0}; /* Both families keep the port in the same place. */
    socklen_t size = sizeof listens, address_size = sizeof address;
    if (getsockopt(file, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) || !listens) continue;
    if (getsockname(file, (struct sockaddr *)&address, &address_size) || address.sin6_family == AF_UNIX) continue;
    return address.sin6_port;
  }
  return 0;
}

static void knock(in_port_t port) {
  const struct sockaddr_in address = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
  int caller = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (caller < 0) return;
  (void)!connect(caller, (const struct sockaddr *)&address, sizeof address);
  close(caller);
}

/* A socket that is seen for the first time may belong to a step that is about to start. */
static void *wake(void *unused) {
  in_port_t seen = 0;
  for (useconds_t pause = FIRST_PAUSE_US; usleep(pause), !has_step;) {
    in_port_t port = listening_port();
    if (port && port == seen) {
      knock(port);
      if (pause < LONGEST_PAUSE_US) pause += FIRST_PAUSE_US;
    }
    seen = port;
  }
  return unused;
}

void waiting_begin(void) {
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, wake, NULL) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void waiting_end(void) { has_step = 1; }
