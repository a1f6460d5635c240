/* Usage: one-writer CLAIMS NODE gocryptfs ARGUMENT...
 *
 * Lets only one node write each file of a gocryptfs volume. Each node's gocryptfs rewrites whole blocks, so two that
 * write one file destroy it. The kernel asks this program before gocryptfs opens a file for writing. The first node to
 * do so claims the file with a link in CLAIMS/files. Any other node is refused, and leaves a link in CLAIMS/refused.
 * An encrypted name is enough to tell files apart, since it differs from folder to folder. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOW_WORD (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0)

/* Returns the descriptor on which the kernel reports each openat() for writing, of this process and its children. */
static int watch_opening(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2]) + LOW_WORD),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return -1;
  /* Without SPEC_ALLOW, older kernels slow a filtered process down. */
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                 SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}

static bool read_name(const struct seccomp_notif *call, char name[NAME_MAX + 1]) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%u/mem", call->pid);
  int memory = open(path, O_RDONLY);
  if (memory < 0) return false;
  memset(name, 0, NAME_MAX + 1);
  ssize_t length = pread(memory, name, NAME_MAX, call->data.args[1]);
  close(memory);
  return length > 0;
}

/* The others are devices, and what gocryptfs keeps about folders and long names. */
static bool is_users_file(const char *name) {
  const char *ending = strrchr(name, '.');
  return !strchr(name, '/') && strcmp(name, "gocryptfs.diriv") && !(ending && !strcmp(ending, ".name"));
}

/* Returns 0 if this node may write the file, and otherwise the error that the program gets. */
static int claim(const char *claims, const char *node, const char *name) {
  char link[PATH_MAX], owner[32] = "";
  snprintf(link, sizeof link, "%s/files/%s", claims, name);
  if (!symlink(node, link)) return 0;
  if (errno != EEXIST || readlink(link, owner, sizeof owner - 1) < 0) return errno;
  if (!strcmp(owner, node)) return 0;
  snprintf(link, sizeof link, "%s/refused/%s", claims, name);
  if (!symlink(node, link))
    warnx("node %s may not write a file that node %s has written. Give each node a file of its own", node, owner);
  return EPERM;
}

static pid_t child;

/* The shell that started this program may have left it another child. */
static void end_with_child(int number) {
  int before = errno;
  (void)number;
  if (waitpid(child, NULL, WNOHANG) == child) _exit(0);
  errno = before;
}

int main(int argc, char **argv) {
  if (argc < 4) errx(2, "usage: one-writer CLAIMS NODE gocryptfs ARGUMENT...");
  int calls = watch_opening();
  if (calls < 0) err(1, "a secure job on several nodes needs Linux 5.5 or later, with seccomp");
  child = fork();
  if (child < 0) err(1, "fork");
  if (!child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(argv[3], argv + 3);
    err(1, "%s", argv[3]);
  }
  signal(SIGCHLD, end_with_child);
  end_with_child(SIGCHLD);
  for (;;) {
    struct seccomp_notif call = {0};
    char name[NAME_MAX + 1];
    if (ioctl(calls, SECCOMP_IOCTL_NOTIF_RECV, &call)) {
      if (errno == EINTR || errno == ENOENT) continue; /* A signal interrupted the call, and it will come again. */
      err(1, "seccomp");
    }
    int error = 0;
    if (!read_name(&call, name))
      error = EIO;
    else if (is_users_file(name))
      error = claim(argv[1], argv[2], name);
    struct seccomp_notif_resp answer = {
        .id = call.id, .error = -error, .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &answer) && errno != ENOENT)
      err(1, "a secure job on several nodes needs Linux 5.5 or later");
  }
}
