/* Usage: hpcc-study-confine OPTION... COMMAND...
 * The few options of setpriv and unshare that RHEL 8's util-linux 2.32 lacks, under the same names:
 *   --pdeathsig KILL                 the command is killed when its parent ends
 *   --map-current-user               a new user namespace, in which the caller keeps its ids
 *   --map-user=ID --map-group=ID     the same, with other ids
 *   --keep-caps                      the command keeps the capabilities that it has in that namespace */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  if (!file || fputs(text, file) < 0 || fclose(file)) err(1, "cannot write %s", path);
}

static void map_id(const char *path, unsigned inside, unsigned outside) {
  char line[64];
  snprintf(line, sizeof line, "%u %u 1", inside, outside);
  write_file(path, line);
}

static void enter_user_namespace(unsigned user, unsigned group) {
  unsigned own_user = geteuid(), own_group = getegid();
  if (unshare(CLONE_NEWUSER)) err(1, "cannot make a user namespace");
  write_file("/proc/self/setgroups", "deny");
  map_id("/proc/self/uid_map", user, own_user);
  map_id("/proc/self/gid_map", group, own_group);
}

/* Only ambient capabilities outlast exec for a user who is not root, and those must be inheritable. */
static void keep_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2];
  if (syscall(SYS_capget, &header, sets)) err(1, "cannot read the capabilities");
  for (int half = 0; half < 2; half++) sets[half].inheritable = sets[half].permitted;
  if (syscall(SYS_capset, &header, sets)) err(1, "cannot keep the capabilities");
  for (int number = 0; number < 64; number++) {
    int is_held = sets[number / 32].permitted >> number % 32 & 1;
    if (is_held && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0)) err(1, "cannot keep a capability");
  }
}

int main(int argc, char **argv) {
  static const struct option options[] = {
      {"pdeathsig", required_argument, NULL, 'd'}, {"map-current-user", no_argument, NULL, 'c'},
      {"map-user", required_argument, NULL, 'u'},  {"map-group", required_argument, NULL, 'g'},
      {"keep-caps", no_argument, NULL, 'k'},       {0}};
  unsigned user = geteuid(), group = getegid();
  int maps = 0, keeps = 0, dies = 0;
  for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
    if (option == '?') return 2;
    if (option == 'd' && strcmp(optarg, "KILL")) errx(2, "--pdeathsig takes only KILL");
    if (option == 'u') user = strtoul(optarg, NULL, 10);
    if (option == 'g') group = strtoul(optarg, NULL, 10);
    maps |= option == 'c' || option == 'u' || option == 'g';
    keeps |= option == 'k';
    dies |= option == 'd';
  }
  if (optind == argc) errx(2, "give a command");

  if (maps) enter_user_namespace(user, group);
  if (keeps) keep_capabilities();
  if (dies && prctl(PR_SET_PDEATHSIG, SIGKILL)) err(1, "cannot follow the parent");
  execvp(argv[optind], argv + optind);
  err(errno == ENOENT ? 127 : 126, "%s", argv[optind]);
}
