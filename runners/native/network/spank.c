/* The SPANK plug-in, which runs each step of a job in the job's pod on that node.
 *
 * slurmstepd joins the pod too, since it is the PMIx server and listens on the loopback. A failure ends the step's
 * tasks and never slurmstepd, as Slurm would then drain the node.
 *
 * With the argument `shared_steps`, a step that has HPCC_NETWORK=shared stays on the node's network. */
#define _GNU_SOURCE
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pod.h"
#include "waiting.h"

SPANK_PLUGIN(hpcc_network, 1)

static enum { REFUSED, IN_POD, SHARED } place = REFUSED;
static char pod[POD_NAME_SIZE];

static int tell_daemon(const char *verb, uint32_t job) {
  char request[64];
  snprintf(request, sizeof request, "%s %u\n", verb, job);
  int connection = pod_ask(request, pod);
  return connection < 0 ? -1 : close(connection);
}

static void set_variable(const char *name, const char *value, void *spank) { spank_setenv(spank, name, value, 1); }

static void unset_variable(const char *name, const char *value, void *spank) {
  (void)value;
  spank_unsetenv(spank, name);
}

static int asks_to_share(spank_t spank) {
  char value[16];
  return spank_getenv(spank, "HPCC_NETWORK", value, sizeof value) == ESPANK_SUCCESS && !strcmp(value, "shared");
}

static void find_place(spank_t spank, int may_share) {
  uint32_t job, step;
  strcpy(pod_problem, "Slurm does not say which job this is");
  if (spank_get_item(spank, S_JOB_ID, &job) || spank_get_item(spank, S_JOB_STEPID, &step)) return;
  snprintf(pod, sizeof pod, "job-%u", job);
  if (step == SLURM_EXTERN_CONT) {
    if (tell_daemon("start", job)) slurm_error("private network: job %u has no pod: %s", job, pod_problem);
    return;
  }
  /* A pod that exists needs no daemon, so a running job can start steps while that is down. */
  if (!pod_exists(pod) && tell_daemon("start", job)) return;
  if (asks_to_share(spank)) {
    strcpy(pod_problem, "this site does not allow HPCC_NETWORK=shared");
    if (may_share && pod_variables(pod, unset_variable, spank) == 0) place = SHARED;
    return;
  }
  if (pod_variables(pod, set_variable, spank) || pod_join(pod)) return;
  place = IN_POD;
}

int slurm_spank_init(spank_t spank, int count, char **arguments) {
  if (spank_context() == S_CTX_REMOTE) find_place(spank, count > 0 && !strcmp(arguments[0], "shared_steps"));
  if (spank_context() == S_CTX_LOCAL && getenv("HPCC_NETWORK_POD") && getenv("SLURM_JOB_ID")) waiting_begin();
  return 0;
}

int slurm_spank_local_user_init(spank_t spank, int count, char **arguments) {
  (void)spank, (void)count, (void)arguments;
  waiting_end();
  return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, int count, char **arguments) {
  (void)spank, (void)count, (void)arguments;
  if (place == IN_POD && pod_mount(pod)) place = REFUSED;
  return 0;
}

/* By now the task has its own standard error. To exit works even if the plug-in is listed as optional. */
int slurm_spank_task_init(spank_t spank, int count, char **arguments) {
  (void)spank, (void)count, (void)arguments;
  if (place != REFUSED) return 0;
  dprintf(STDERR_FILENO, "private network: this step does not start, as it has no pod: %s\n", pod_problem);
  _exit(1);
}

/* If this fails, the gateway ends the pod once Slurm no longer lists the job. */
int slurm_spank_job_epilog(spank_t spank, int count, char **arguments) {
  (void)count, (void)arguments;
  uint32_t job;
  if (spank_get_item(spank, S_JOB_ID, &job) == ESPANK_SUCCESS && tell_daemon("stop", job))
    slurm_error("private network: the pod of job %u stays for now: %s", job, pod_problem);
  return 0;
}
