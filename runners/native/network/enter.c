/* Usage: enter [PROGRAM [ARGUMENT...]]
 *
 * Becomes PROGRAM in the caller's pod on this node. Without one it acts as sshd's ForceCommand: it starts the caller's
 * shell, with the command that the client sent if there is one.
 *
 * It is set-user-ID root, since only root can join a pod. The caller has no say in which pod that is: the daemon
 * chooses it by the user that the kernel reports for the connection. */
#define _GNU_SOURCE
#include <err.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pod.h"

static void set_variable(const char *name, const char *value, void *unused) {
  (void)unused;
  setenv(name, value, 1);
}

static void enter_pod(void) {
  char pod[POD_NAME_SIZE];
  const uid_t user = getuid();
  if (seteuid(user)) err(1, "cannot act as the user");
  int connection = pod_ask("session\n", pod);
  if (connection < 0) errx(1, "private network: %s", pod_problem);
  if (seteuid(0)) err(1, "this program must be set-user-ID root, on a file system that allows that");
  if (pod_join(pod) || pod_mount(pod) || pod_variables(pod, set_variable, NULL))
    errx(1, "private network: %s", pod_problem);
  if (setresuid(user, user, user)) err(1, "cannot give up root");
  close(connection);
}

static void start_shell(void) {
  const struct passwd *account = getpwuid(getuid());
  if (!account) errx(1, "user %u has no account here", getuid());
  const char *shell = *account->pw_shell ? account->pw_shell : "/bin/sh", *command = getenv("SSH_ORIGINAL_COMMAND");
  char *login_name;
  if (asprintf(&login_name, "-%s", basename(shell)) < 0) err(1, "%s", shell);
  if (command) {
    command = strdup(command);
    unsetenv("SSH_ORIGINAL_COMMAND");
    execl(shell, login_name + 1, "-c", command, (char *)NULL);
  } else {
    execl(shell, login_name, (char *)NULL);
  }
  err(127, "%s", shell);
}

int main(int argc, char **argv) {
  enter_pod();
  if (argc < 2) start_shell();
  execvp(argv[1], argv + 1);
  err(127, "%s", argv[1]);
}
