/* What the timer does for one role of a benchmark that has several. Include process.h first. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

/* The node's address where the runtime shares its network, and otherwise the runtime's own. */
static const char *own_address(void) {
  static char chosen[INET_ADDRSTRLEN] = "127.0.0.1";
  struct ifaddrs *each = NULL;
  getifaddrs(&each);
  for (int count = 0; each; each = each->ifa_next) {
    char text[INET_ADDRSTRLEN];
    if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET) continue;
    if ((each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    inet_ntop(AF_INET, &((struct sockaddr_in *)each->ifa_addr)->sin_addr, text, sizeof text);
    if (!count++ || !strcmp(text, variable("HPCC_STUDY_NODE_ADDRESS"))) strcpy(chosen, text);
  }
  return chosen;
}

/* Replaces each %address:ROLE% in the word. */
static char *with_addresses(char *word) {
  static const char opening[] = "%address:";
  for (char *start, *end, name[128]; (start = strstr(word, opening)) && (end = strchr(start + 1, '%'));) {
    const char *role = start + strlen(opening);
    snprintf(name, sizeof name, "HPCC_STUDY_ADDRESS_%.*s", (int)(end - role), role);
    if (asprintf(&word, "%.*s%s%s", (int)(start - word), word, variable(name), end + 1) < 0) exit(1);
  }
  return word;
}

/* The job reads the address from the output, and passes it to the later roles. */
static void begin_role(char **command) {
  char name[128];
  snprintf(name, sizeof name, "HPCC_STUDY_ADDRESS_%.100s", variable("HPCC_STUDY_ROLE"));
  setenv(name, own_address(), 1);
  dprintf(STDOUT_FILENO, "hpcc-study: address %s\n", variable(name));
  for (; *command; command++) *command = with_addresses(*command);
}

/* Runs a role that is not timed, until it ends or the job makes the file that stops it. */
static int help(char **command) {
  char stop[4096];
  snprintf(stop, sizeof stop, "%s/stop-%s", variable("HPCC_STUDY_TMP"), variable("HPCC_STUDY_STEP"));
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    execvp(*command, command);
    perror(*command);
    _exit(127);
  }
  if (child < 0) return 1;
  int how = 0, is_stopped = 0;
  while (!waitpid(child, &how, WNOHANG)) {
    if ((is_stopped = !access(stop, F_OK))) kill(-child, SIGKILL);
    usleep(is_stopped ? 2000 : 100000);
  }
  return is_stopped ? 0 : WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
}
