/* The yardstick of scripts/compare-kernels: c = a + b as the C compiler vectorizes it.
 * Usage: sums TYPE BYTES. Prints the median nanoseconds per call over several timed spans. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PAGE = 4096, SPANS = 6 };
static const double SPAN_NANOS = 1e8;

typedef void sum(const void *, const void *, void *, size_t);

#define SUM(name, type)                                                                    \
  __attribute__((noinline)) static void name(const void *a, const void *b, void *c,        \
                                             size_t bytes) {                               \
    const type *restrict x = a, *restrict y = b;                                           \
    type *restrict z = c;                                                                  \
    for (size_t i = 0; i < bytes / sizeof(type); i++) z[i] = (type)(x[i] + y[i]);          \
  }

SUM(f32, float)
SUM(f64, double)
SUM(i8, uint8_t)
SUM(i16, uint16_t)
SUM(i32, uint32_t)
SUM(i64, uint64_t)

static const struct {
  const char *name;
  sum *run;
} SUMS[] = {{"F32", f32}, {"F64", f64}, {"I8", i8}, {"I16", i16}, {"I32", i32}, {"I64", i64}};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static void *operand(size_t bytes) {
  void *memory = aligned_alloc(PAGE, (bytes + PAGE - 1) / PAGE * PAGE);
  if (memory == NULL) {
    perror("sums");
    exit(1);
  }
  return memset(memory, 0x3f, bytes);
}

int main(int argc, char **argv) {
  sum *run = NULL;
  for (size_t k = 0; argc == 3 && k < sizeof SUMS / sizeof *SUMS; k++) {
    if (strcmp(argv[1], SUMS[k].name) == 0) run = SUMS[k].run;
  }
  if (run == NULL) {
    fputs("usage: sums F32|F64|I8|I16|I32|I64 BYTES\n", stderr);
    return 2;
  }
  size_t bytes = strtoull(argv[2], NULL, 10);
  void *a = operand(bytes), *b = operand(bytes), *c = operand(bytes);
  double nanos[SPANS];
  for (int span = 0; span < SPANS; span++) {
    double start = now(), end;
    long calls = 0;
    do {
      run(a, b, c, bytes);
      __asm__ volatile("" : : "r"(c) : "memory");
      calls++;
    } while ((end = now()) - start < SPAN_NANOS);
    nanos[span] = (end - start) / (double)calls;
  }
  /* The first span is the warm-up. */
  qsort(nanos + 1, SPANS - 1, sizeof *nanos, ascending);
  printf("%.1f\n", nanos[SPANS / 2]);
  return 0;
}
