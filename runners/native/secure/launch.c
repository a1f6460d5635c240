/* The interpreter that a secure job's script names in its first line. It starts bash with a clean environment.
 *
 * Slurm gives a job whatever environment its submitter chose, and no signature covers that. This program is linked
 * statically, so no variable can load code into it. JOB_PATH and JOB_SLURM_CONF are the site's, and are compiled in. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-.,:()[]"

/* What srun needs to know of the job's shape. None of these names a file or a program. */
static const char *const NUMBERS[] = {
    "SLURM_JOB_ID",          "SLURM_JOBID",           "SLURM_JOB_NUM_NODES",
    "SLURM_NNODES",          "SLURM_NTASKS",          "SLURM_NPROCS",
    "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_SOCKET",
    "SLURM_NTASKS_PER_GPU",  "SLURM_CPUS_PER_TASK",   "SLURM_CPUS_PER_GPU",
    "SLURM_MEM_PER_NODE",    "SLURM_MEM_PER_CPU",     "SLURM_MEM_PER_GPU",
    "SLURM_DIST_PLANESIZE",  "SLURM_THREADS_PER_CORE", NULL};
static const char *const NAMES[] = {
    "SLURM_JOB_NODELIST",    "SLURM_NODELIST",     "SLURM_JOB_CPUS_PER_NODE",
    "SLURM_TASKS_PER_NODE",  "SLURM_JOB_NAME",     "SLURM_DISTRIBUTION",
    "SLURM_GPUS",            "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_TASK",
    "SLURM_GPUS_PER_SOCKET", "SLURMD_NODENAME",    NULL};

/* Adds each of the variables whose value has only those characters. Returns the new end of the list. */
static char **keep(char **end, const char *const names[], const char *characters) {
  for (; *names; names++) {
    const char *value = getenv(*names);
    if (!value || value[strspn(value, characters)]) continue;
    if (asprintf(end++, "%s=%s", *names, value) < 0) errx(1, "out of memory");
  }
  return end;
}

int main(int argc, char **argv) {
  if (argc < 2) errx(2, "this is the interpreter of secure jobs, and Slurm starts it");
  char *clean[sizeof NUMBERS / sizeof *NUMBERS + sizeof NAMES / sizeof *NAMES + 2] = {"PATH=" JOB_PATH};
  char **end = clean + 1;
  if (strlen(JOB_SLURM_CONF)) *end++ = "SLURM_CONF=" JOB_SLURM_CONF;
  end = keep(end, NUMBERS, DIGITS);
  keep(end, NAMES, NAME_CHARACTERS);

  /* The submitter also chooses the script's input and arguments. */
  close(STDIN_FILENO);
  if (open("/dev/null", O_RDONLY) != STDIN_FILENO) err(1, "/dev/null");
  execve("/bin/bash", (char *[]){"bash", "--norc", "-p", "--", argv[1], NULL}, clean);
  err(1, "/bin/bash");
}
