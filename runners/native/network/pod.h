/* Ask the node's daemon for a pod, and enter it. The plug-in for Slurm and the program for logins share this.
 *
 * A function that fails returns -1, and leaves the reason in pod_problem. */
#ifndef POD_H
#define POD_H

#define POD_STATE "/run/hpcc-network"
#define POD_NAME_SIZE 64

extern char pod_problem[1024];

/* Returns the open connection. The daemon keeps a login's pod until that is closed. */
int pod_ask(const char *request, char pod[POD_NAME_SIZE]);
int pod_exists(const char *pod);
/* Moves the calling thread, and those that it starts later, to the pod's network. */
int pod_join(const char *pod);
/* Gives a process of one thread the pod's resolv.conf, and its interfaces in /sys. */
int pod_mount(const char *pod);
int pod_variables(const char *pod, void (*set)(const char *name, const char *value, void *context), void *context);

#endif
