/* Threads that seal and open large frames while the rank's own thread moves others. They never call MPI. */
#include "aesgcm.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

enum { POLLS = 200 }; /* before a helper sleeps: waking it takes about as long as a frame does */

static pthread_t helpers[MAX_THREADS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, Task) queue = STAILQ_HEAD_INITIALIZER(queue);
static atomic_int queued;
static bool stopping;

void task_do(Task *task, int thread) {
  atomic_store_explicit(&task->result, task_run(task, thread) ? SUCCEEDED : FAILED, memory_order_release);
}

static bool take_task(int thread) {
  if (!queued) return false;
  pthread_mutex_lock(&lock);
  Task *task = STAILQ_FIRST(&queue);
  if (task) {
    STAILQ_REMOVE_HEAD(&queue, link);
    queued--;
  }
  pthread_mutex_unlock(&lock);
  if (task) task_do(task, thread);
  return task != NULL;
}

static void *help(void *number) {
  for (bool stopped = false; !stopped;) {
    for (int idle = 0; idle < POLLS;) {
      idle = take_task((int)(intptr_t)number) ? 0 : idle + 1;
      if (idle) sched_yield();
    }
    pthread_mutex_lock(&lock);
    while (!queued && !stopping) pthread_cond_wait(&wake, &lock);
    stopped = stopping;
    pthread_mutex_unlock(&lock);
  }
  return NULL;
}

/* The program's signals stay with its own threads. */
void helpers_start(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (intptr_t number = 1; number < threads; number++) {
    int error = pthread_create(&helpers[number], NULL, help, (void *)number);
    if (error) fail("AESGCM_THREADS is %d, but a helper thread did not start: %s", threads, strerror(error));
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void helpers_stop(void) {
  pthread_mutex_lock(&lock);
  stopping = true;
  pthread_cond_broadcast(&wake);
  pthread_mutex_unlock(&lock);
  for (int number = 1; number < threads; number++) pthread_join(helpers[number], NULL);
}

/* A message is cut evenly, so every frame of one that needs several holds about half a chunk or more. */
bool helpers_want(const Task *task) {
  return threads > 1 && task->stream->states && task->bytes > (size_t)settings.chunk_bytes / 2;
}

void helpers_give(Task *task) {
  pthread_mutex_lock(&lock);
  STAILQ_INSERT_TAIL(&queue, task, link);
  queued++;
  pthread_mutex_unlock(&lock);
  pthread_cond_signal(&wake);
}

void helpers_join_in(void) {
  if (!take_task(0)) sched_yield();
}
