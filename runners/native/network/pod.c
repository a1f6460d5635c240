#define _GNU_SOURCE
#include "pod.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define PATH_SIZE 160

static const struct timeval patience = {.tv_sec = 60};

char pod_problem[1024];

static int fail(const char *what) {
  snprintf(pod_problem, sizeof pod_problem, "%s: %s", what, strerror(errno));
  return -1;
}

static char *file_of(char path[PATH_SIZE], const char *pod, const char *name) {
  snprintf(path, PATH_SIZE, POD_STATE "/pods/%s/%s", pod, name);
  return path;
}

static int exchange(int daemon, const char *request, char *answer, size_t size) {
  const struct sockaddr_un address = {AF_UNIX, POD_STATE "/socket"};
  if (setsockopt(daemon, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
      setsockopt(daemon, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
      connect(daemon, (const struct sockaddr *)&address, sizeof address) ||
      send(daemon, request, strlen(request), MSG_NOSIGNAL) < 0)
    return fail("this node's network daemon cannot be reached");
  size_t length = 0;
  while (length < size - 1 && !memchr(answer, '\n', length)) {
    ssize_t got = read(daemon, answer + length, size - 1 - length);
    if (got < 0 && errno == EINTR) continue;
    if (got == 0) errno = ECONNRESET;
    if (got <= 0) return fail("this node's network daemon gave no answer");
    length += got;
  }
  answer[length] = '\0';
  answer[strcspn(answer, "\n")] = '\0';
  return 0;
}

int pod_ask(const char *request, char pod[POD_NAME_SIZE]) {
  char answer[sizeof pod_problem];
  int daemon = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (daemon < 0) return fail("cannot make a socket");
  if (exchange(daemon, request, answer, sizeof answer) == 0) {
    if (sscanf(answer, "ok %63[a-z0-9-]", pod) == 1) return daemon;
    const char *reason = strchr(answer, ' ');
    strcpy(pod_problem, reason ? reason + 1 : answer);
  }
  close(daemon);
  return -1;
}

int pod_exists(const char *pod) {
  char path[PATH_SIZE];
  return access(file_of(path, pod, "variables"), F_OK) == 0;
}

int pod_join(const char *pod) {
  char path[PATH_SIZE];
  int file = open(file_of(path, pod, "net"), O_RDONLY | O_CLOEXEC);
  if (file < 0) return fail(path);
  int status = setns(file, CLONE_NEWNET) ? fail("cannot join the pod's network") : 0;
  close(file);
  return status;
}

/* A sysfs shows the interfaces of whoever mounted it, and UCX looks for them there. The rest of /sys has further
 * mounts, so it stays. Inside some containers no sysfs can be mounted, and the pod works without. */
static int show_interfaces(void) {
  if (mount("sysfs", POD_STATE "/sys", "sysfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL)) return 0;
  if (mount(POD_STATE "/sys/class/net", "/sys/class/net", NULL, MS_BIND, NULL) ||
      mount(POD_STATE "/sys/devices/virtual/net", "/sys/devices/virtual/net", NULL, MS_BIND, NULL))
    return fail("cannot show the pod's interfaces in /sys");
  return 0;
}

int pod_mount(const char *pod) {
  char path[PATH_SIZE];
  if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
      mount(file_of(path, pod, "resolv.conf"), "/etc/resolv.conf", NULL, MS_BIND, NULL))
    return fail("cannot mount the pod's /etc/resolv.conf");
  return show_interfaces();
}

int pod_variables(const char *pod, void (*set)(const char *name, const char *value, void *context), void *context) {
  char path[PATH_SIZE], name[64], value[256];
  FILE *file = fopen(file_of(path, pod, "variables"), "re");
  if (!file) return fail(path);
  while (fscanf(file, " %63[^=]=%255[^\n]", name, value) == 2) set(name, value, context);
  fclose(file);
  return 0;
}
