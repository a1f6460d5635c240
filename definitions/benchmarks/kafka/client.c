/* Usage: client produce BROKER MESSAGES BATCH INTERVAL_MS [WARM_UP_BATCHES]
 *        client consume BROKER MESSAGES
 * Each message carries the time at which it was due, by the node's monotonic clock. The producer keeps to that
 * schedule whatever the broker does, so a stall counts for every message that it holds up. */
#include <err.h>
#include <librdkafka/rdkafka.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PARTS = 6, PATIENCE_MS = 30000, QUIET_MS = 300, WARM_UP = -2 };
static const char TOPIC[] = "delay", PASSWORD_FILE[] = "kafka-password";

struct message {
  int64_t number, due_ns;
  char text[84];
};

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *data) {
  (void)client, (void)data;
  if (message->err) errx(1, "a message was not delivered: %s", rd_kafka_err2str(message->err));
}

/* broker.sh writes it, for this user alone. */
static const char *read_password(void) {
  static char password[64];
  FILE *file = fopen(PASSWORD_FILE, "r");
  if (!file || fscanf(file, "%63s", password) != 1) err(1, "%s", PASSWORD_FILE);
  fclose(file);
  return password;
}

static rd_kafka_t *new_client(rd_kafka_type_t type, const char *broker, const char *const settings[]) {
  char problem[512];
  rd_kafka_conf_t *conf = rd_kafka_conf_new();
  const char *const shared[] = {"bootstrap.servers", broker,
                                "socket.nagle.disable", "true",
                                "allow.auto.create.topics", "true",
                                "security.protocol", "sasl_plaintext",
                                "sasl.mechanism", "PLAIN",
                                "sasl.username", "launch",
                                "sasl.password", read_password(),
                                NULL};
  for (const char *const *list = shared; list; list = list == shared ? settings : NULL)
    for (const char *const *pair = list; *pair; pair += 2)
      if (rd_kafka_conf_set(conf, pair[0], pair[1], problem, sizeof problem)) errx(1, "%s", problem);
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
  return rd_kafka_new(type, conf, problem, sizeof problem) ?: (errx(1, "%s", problem), NULL);
}

/* Asking for the topic creates it. Asking for its offsets connects to its leader. */
static rd_kafka_topic_t *open_topic(rd_kafka_t *client) {
  rd_kafka_topic_t *topic = rd_kafka_topic_new(client, TOPIC, NULL);
  for (int64_t deadline = now_ns() + PATIENCE_MS * INT64_C(1000000), low, high; now_ns() < deadline;) {
    const struct rd_kafka_metadata *found;
    if (!rd_kafka_metadata(client, 0, topic, &found, 1000)) rd_kafka_metadata_destroy(found);
    if (!rd_kafka_query_watermark_offsets(client, TOPIC, 0, &low, &high, 300)) return topic;
    nanosleep(&(struct timespec){0, 50000000}, NULL);
  }
  errx(1, "the broker did not offer the topic in %d s", PATIENCE_MS / 1000);
}

static void send_message(rd_kafka_topic_t *topic, struct message *message) {
  if (rd_kafka_produce(topic, 0, RD_KAFKA_MSG_F_COPY, message, sizeof *message, NULL, 0, NULL))
    errx(1, "cannot send: %s", rd_kafka_err2str(rd_kafka_last_error()));
}

static void await_delivery(rd_kafka_t *client) {
  if (rd_kafka_flush(client, PATIENCE_MS)) errx(1, "the broker did not take all the messages");
}

/* Java compiles a method once it has run often enough, and until then the delay keeps falling. These batches take
 * the same path as the timed ones, each as soon as the last is answered, and the consumer drops them. */
static void warm_up(rd_kafka_t *client, rd_kafka_topic_t *topic, long batches, long batch) {
  struct message message = {.number = WARM_UP};
  for (long sent = 0; sent < batches; sent++) {
    for (long i = 0; i < batch; i++) send_message(topic, &message);
    await_delivery(client);
  }
}

static void produce(const char *broker, long count, long batch, double interval_ms, long warm_up_batches) {
  /* A batch leaves once it is whole. The queue has room for all, so that sending never waits for the broker. */
  char size[32];
  snprintf(size, sizeof size, "%ld", batch);
  rd_kafka_t *client = new_client(RD_KAFKA_PRODUCER, broker,
                                  (const char *[]){"acks", "1", "retries", "0", "linger.ms", "5", "batch.num.messages",
                                                   size, "queue.buffering.max.messages", "10000000", NULL});
  rd_kafka_topic_t *topic = open_topic(client);
  warm_up(client, topic, warm_up_batches, batch);
  int64_t start = now_ns() + 200000000;
  for (long number = 0; number < count; number++) {
    struct message message = {number, start + (int64_t)(number / batch * interval_ms * 1e6), "HPCC-STUDY-PAYLOAD"};
    if (number % batch == 0) {
      rd_kafka_poll(client, 0);
      struct timespec due = {message.due_ns / 1000000000, message.due_ns % 1000000000};
      while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL)) continue;
    }
    send_message(topic, &message);
  }
  await_delivery(client);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double mean(const double *values, long first, long end) {
  double sum = 0;
  for (long i = first; i < end; i++) sum += values[i];
  return sum / (end - first);
}

static void report(double *delays, long count) {
  for (int part = 0; part < PARTS; part++)
    printf("part %d: %.6f ms\n", part + 1, mean(delays, part * count / PARTS, (part + 1) * count / PARTS));
  double *warm = delays + count / PARTS;
  long rest = count - count / PARTS;
  qsort(warm, rest, sizeof *warm, ascending);
  printf("mean %.6f ms\nmedian %.6f ms\n99th percentile %.6f ms\n", mean(warm, 0, rest),
         (warm[(rest - 1) / 2] + warm[rest / 2]) / 2, warm[(99 * rest + 99) / 100 - 1]);
  printf("each of the %ld messages came once\n", count);
}

static void consume(const char *broker, long count) {
  rd_kafka_t *client = new_client(RD_KAFKA_CONSUMER, broker,
                                  (const char *[]){"fetch.wait.max.ms", "100", "fetch.error.backoff.ms", "10", NULL});
  rd_kafka_topic_t *topic = open_topic(client);
  double *delays = calloc(count, sizeof *delays);
  char *seen = calloc(count, 1);
  if (!delays || !seen || rd_kafka_consume_start(topic, 0, 0)) errx(1, "cannot begin to consume");
  puts("waiting for messages");
  fflush(stdout);

  long received = 0, extra = 0;
  /* After the last message, it listens a little longer for repeats. */
  for (rd_kafka_message_t *got; (got = rd_kafka_consume(topic, 0, received < count ? PATIENCE_MS : QUIET_MS));) {
    int64_t arrived = now_ns();
    struct message message = {.number = -1};
    if (!got->err && got->len == sizeof message) memcpy(&message, got->payload, sizeof message);
    if (got->err) {
      warnx("%s", rd_kafka_message_errstr(got));
    } else if (message.number == WARM_UP) {
      /* It is not timed. */
    } else if (message.number < 0 || message.number >= count || seen[message.number]) {
      extra++;
    } else {
      if (arrived < message.due_ns) errx(1, "a message came before it was due: the clients must share a clock");
      seen[message.number] = 1;
      delays[received++] = (arrived - message.due_ns) / 1e6;
    }
    rd_kafka_message_destroy(got);
  }
  remove(PASSWORD_FILE); /* The launch ends here. */
  if (received == count && !extra)
    report(delays, count);
  else
    printf("%ld of the %ld messages were lost, and %ld came again or damaged\n", count - received, count, extra);
}

int main(int argc, char **argv) {
  long count = argc > 3 ? atol(argv[3]) : 0;
  if (count >= PARTS && (argc == 6 || argc == 7) && !strcmp(argv[1], "produce") && atol(argv[4]) > 0 &&
      atof(argv[5]) > 0)
    produce(argv[2], count, atol(argv[4]), atof(argv[5]), argc == 7 ? atol(argv[6]) : 0);
  else if (count >= PARTS && argc == 4 && !strcmp(argv[1], "consume"))
    consume(argv[2], count);
  else
    errx(2, "usage: client produce BROKER MESSAGES BATCH INTERVAL_MS [WARM_UP_BATCHES], or client consume BROKER MESSAGES");
  return 0;
}
