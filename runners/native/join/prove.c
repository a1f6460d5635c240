/* Usage: prove exchange ADDRESS   sends marked datagrams there until it is killed. Prints a line once another
 *                                 member's have arrived, and gives up if they do not.
 *        prove capture DEVICE     prints how many packets of their size passed, and how many showed the mark. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { PORT = 47017, BYTES = 1000, MOST_ADDED = 200, ENOUGH = 20, PATIENCE_S = 20 };
static const char MARK[] = "HPCC-STUDY-PAYLOAD";

static void exchange(const char *address) {
  struct sockaddr_in own = {.sin_family = AF_INET, .sin_port = htons(PORT)}, peer = own;
  int file = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), received = 0;
  if (inet_pton(AF_INET, address, &peer.sin_addr) != 1) errx(1, "%s is no address", address);
  if (bind(file, (struct sockaddr *)&own, sizeof own)) err(1, "cannot listen");
  char data[BYTES] = {0}, got[BYTES];
  memcpy(data, MARK, sizeof MARK);
  for (time_t deadline = time(NULL) + PATIENCE_S; received || time(NULL) < deadline; usleep(5000)) {
    sendto(file, data, BYTES, 0, (struct sockaddr *)&peer, sizeof peer);
    while (recv(file, got, BYTES, 0) == BYTES)
      if (!memcmp(got, data, BYTES) && !received) received = puts("arrived") >= 0 && !fflush(stdout);
  }
}

static void capture(const char *device) {
  struct sockaddr_ll place = {.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = if_nametoindex(device)};
  struct pollfd file = {socket(AF_PACKET, SOCK_DGRAM, 0), POLLIN, 0};
  if (file.fd < 0 || !place.sll_ifindex || bind(file.fd, (struct sockaddr *)&place, sizeof place)) err(1, "cannot capture");
  int packets = 0, marked = 0;
  char data[BYTES + MOST_ADDED];
  for (time_t deadline = time(NULL) + PATIENCE_S / 4; packets < ENOUGH && time(NULL) < deadline;) {
    ssize_t size = poll(&file, 1, 100) > 0 ? recv(file.fd, data, sizeof data, MSG_TRUNC) : 0;
    if (size < BYTES || size > BYTES + MOST_ADDED) continue;
    packets++;
    marked += memmem(data, size, MARK, sizeof MARK) != NULL;
  }
  printf("%d %d\n", packets, marked);
}

int main(int argc, char **argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (argc == 3 && !strcmp(argv[1], "exchange"))
    exchange(argv[2]);
  else if (argc == 3 && !strcmp(argv[1], "capture"))
    capture(argv[2]);
  else
    errx(2, "usage: prove exchange ADDRESS, or prove capture DEVICE");
  return 0;
}
