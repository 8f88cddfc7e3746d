/* A long cable for scripts/compare, which works on kernels without netem. It makes two TUN devices,
 * and passes each one's packets to the other after a delay, but for a random share that it drops.
 *
 * Usage: delay_line DELAY_MICROS LOSS_PPM DEVICE DEVICE */
#define _GNU_SOURCE

#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

/* The slots hold far more than 20 ms of a link of 1 Gbit/s, with the other way's acknowledgements. */
enum { MTU = 9000, SLOTS = 2048 };
static const long long SECOND = 1000000000;

struct packet {
  long long due;
  ssize_t bytes;
  char data[MTU];
};

/* The packets that have entered at one device. */
struct queue {
  unsigned head, tail;
  struct packet slots[SLOTS];
};

static struct queue queues[2];

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

static int make_device(const char *name) {
  struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
  snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
  int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  if (device < 0 || ioctl(device, TUNSETIFF, &request) < 0) {
    perror("delay_line: cannot make a device with /dev/net/tun");
    exit(2);
  }
  return device;
}

static void take(int device, struct queue *queue, long long delay, long loss_ppm) {
  while (queue->tail - queue->head < SLOTS) {
    struct packet *packet = &queue->slots[queue->tail % SLOTS];
    packet->bytes = read(device, packet->data, MTU);
    if (packet->bytes <= 0) {
      return;
    }
    packet->due = now() + delay;
    queue->tail += random() % 1000000 >= loss_ppm;
  }
}

/* Returns the nanoseconds until the next packet is due. */
static long long deliver(struct queue *queue, int device) {
  for (; queue->head != queue->tail; queue->head++) {
    struct packet *packet = &queue->slots[queue->head % SLOTS];
    long long left = packet->due - now();
    if (left > 0) {
      return left;
    }
    /* It fails while the device is down, and the packet is then lost as on a cable. */
    ssize_t ignored = write(device, packet->data, (size_t)packet->bytes);
    (void)ignored;
  }
  return SECOND;
}

int main(int argc, char **argv) {
  if (argc != 5) {
    fputs("Usage: delay_line DELAY_MICROS LOSS_PPM DEVICE DEVICE\n", stderr);
    return 2;
  }
  long long delay = atoll(argv[1]) * 1000;
  long loss_ppm = atol(argv[2]);
  struct pollfd devices[] = {{.fd = make_device(argv[3]), .events = POLLIN},
                             {.fd = make_device(argv[4]), .events = POLLIN}};
  puts("ready");
  fflush(stdout);
  for (;;) {
    long long wait = SECOND;
    for (int end = 0; end < 2; end++) {
      take(devices[end].fd, &queues[end], delay, loss_ppm);
      long long left = deliver(&queues[end], devices[1 - end].fd);
      wait = left < wait ? left : wait;
    }
    struct timespec timeout = {.tv_sec = wait / SECOND, .tv_nsec = wait % SECOND};
    ppoll(devices, 2, &timeout, NULL);
  }
}
