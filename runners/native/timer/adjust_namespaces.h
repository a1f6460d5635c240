/* Moves this process into new namespaces. Define _GNU_SOURCE before including this. */
#ifndef ADJUST_NAMESPACES_H
#define ADJUST_NAMESPACES_H

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

/* Each of the following returns 0, or sets errno. */

static int write_text(const char *path, const char *text) {
  int file = open(path, O_WRONLY | O_CLOEXEC);
  return file < 0 || write(file, text, strlen(text)) < 0 || close(file);
}

static int map_id(const char *path, unsigned inside, unsigned outside) {
  char line[64];
  snprintf(line, sizeof line, "%u %u 1", inside, outside);
  return write_text(path, line);
}

/* Sets *outside to the id that the map in `path` gives `inside` in the parent namespace. */
static int find_outer_id(const char *path, unsigned inside, unsigned *outside) {
  FILE *map = fopen(path, "re");
  if (!map) return -1;
  unsigned first, outer, count;
  *outside = inside;
  while (fscanf(map, "%u %u %u", &first, &outer, &count) == 3)
    if (inside >= first && inside - first < count) *outside = outer + (inside - first);
  return fclose(map);
}

static int take_outer_ids(void) {
  unsigned user = geteuid(), group = getegid(), own_user, own_group;
  if (find_outer_id("/proc/self/uid_map", user, &own_user) || find_outer_id("/proc/self/gid_map", group, &own_group))
    return -1;
  if (user != 0 || own_user == 0) return 0;
  return unshare(CLONE_NEWUSER) || write_text("/proc/self/setgroups", "deny") ||
         map_id("/proc/self/uid_map", own_user, user) || map_id("/proc/self/gid_map", own_group, group);
}

static int raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  return handle < 0 || ioctl(handle, SIOCSIFFLAGS, &request) || close(handle);
}

/* Only a child enters some namespaces. This returns in that child, and the parent ends as the child does. */
static int go_on_in_child(void) {
  signal(SIGCHLD, SIG_DFL);
  pid_t child = fork();
  if (child <= 0) return child < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL);
  int how;
  if (waitpid(child, &how, 0) < 0) return -1;
  _exit(WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how));
}

static int enter_namespaces(int flags) {
  unsigned user = geteuid(), group = getegid();
  if (flags & CLONE_NEWPID) flags |= CLONE_NEWNS; /* It needs a /proc of its own. */
  if (unshare(flags) && (errno != EPERM || unshare(flags |= CLONE_NEWUSER))) return -1;
  if (flags & CLONE_NEWUSER && (write_text("/proc/self/setgroups", "deny") || map_id("/proc/self/uid_map", user, user) ||
                                map_id("/proc/self/gid_map", group, group)))
    return -1;
  /* Otherwise what is mounted here would appear on the node too. */
  if (flags & CLONE_NEWNS && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL)) return -1;
  if (flags & CLONE_NEWNET && raise_loopback()) return -1;
  if (flags & (CLONE_NEWPID | CLONE_NEWTIME) && go_on_in_child()) return -1;
  return flags & CLONE_NEWPID && mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
}

#endif
