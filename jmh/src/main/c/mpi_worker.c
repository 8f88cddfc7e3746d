/* The MPI side of scripts/compare. It does the work of WeftWorker.java, by the same method.
 *
 * Usage: mpi_worker WARM_MS TIMED_MS COLLECTIVE:f32:BYTES... */
#define _POSIX_C_SOURCE 200809L

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PERIOD = 4093, SUM_OF_ALL = -1, LEAST_CALLS = 7, MOST_CALLS = 200000 };
enum collective { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BROADCAST, ALL_TO_ALL, COLLECTIVES };

static const char *const NAMES[COLLECTIVES] = {"all-reduce", "all-gather", "reduce-scatter",
                                               "broadcast", "all-to-all"};
static const double BATCH_SECONDS = 0.02;

struct task {
  enum collective collective;
  long total, block, in_count; /* in elements */
  float *in, *out;
};

static int rank, ranks, phase;
static float tiles[2][PERIOD];
static double times[MOST_CALLS];

static void fail(const char *problem, const char *subject) {
  fprintf(stderr, "mpi_worker: %s: %s\n", problem, subject);
  MPI_Abort(MPI_COMM_WORLD, 2);
  exit(2);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void make_tile(float *tile, int source, int which) {
  for (int i = 0; i < PERIOD; i++) {
    tile[i] = 0;
    for (int r = 0; r < ranks; r++) {
      if (source == r || source == SUM_OF_ALL) {
        tile[i] += (float)((i * (2 * r + 1) + i / 16 + r + 5 * which) % 16);
      }
    }
  }
}

static long least(long a, long b) { return a < b ? a : b; }

static double timed_call(const struct task *t) {
  phase ^= 1;
  for (long at = 0; at < t->in_count; at += PERIOD) {
    memcpy(t->in + at, tiles[phase], (size_t)least(PERIOD, t->in_count - at) * sizeof(float));
  }
  int total = (int)t->total, block = (int)t->block;
  MPI_Barrier(MPI_COMM_WORLD);
  double start = now();
  switch (t->collective) {
    case ALL_REDUCE:
      MPI_Allreduce(MPI_IN_PLACE, t->in, total, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      break;
    case ALL_GATHER:
      MPI_Allgather(t->in, block, MPI_FLOAT, t->out, block, MPI_FLOAT, MPI_COMM_WORLD);
      break;
    case REDUCE_SCATTER:
      MPI_Reduce_scatter_block(t->in, t->out, block, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      break;
    case BROADCAST:
      MPI_Bcast(t->in, total, MPI_FLOAT, 0, MPI_COMM_WORLD);
      break;
    default:
      MPI_Alltoall(t->in, block, MPI_FLOAT, t->out, block, MPI_FLOAT, MPI_COMM_WORLD);
  }
  return now() - start;
}

/* Returns the slowest rank's seconds for the whole batch. */
static double batch(const struct task *t, int calls) {
  double start = now();
  for (int i = 0; i < calls; i++) {
    times[i] = timed_call(t);
  }
  double seconds = now() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static int calls_for(double seconds, double each, int at_least) {
  double calls = seconds / each;
  return calls < at_least ? at_least : calls > MOST_CALLS ? MOST_CALLS : (int)calls;
}

static long differences(const float *found, long count, int source, long source_at) {
  float tile[PERIOD];
  make_tile(tile, source, phase);
  long wrong = 0;
  for (long done = 0; done < count;) {
    long start = (source_at + done) % PERIOD, length = least(PERIOD - start, count - done);
    wrong += memcmp(found + done, tile + start, (size_t)length * sizeof(float)) != 0;
    done += length;
  }
  return wrong;
}

static long check(const struct task *t) {
  long wrong = 0;
  if (t->collective == ALL_REDUCE || t->collective == BROADCAST) {
    wrong = differences(t->in, t->total, t->collective == BROADCAST ? 0 : SUM_OF_ALL, 0);
  } else if (t->collective == REDUCE_SCATTER) {
    wrong = differences(t->out, t->block, SUM_OF_ALL, rank * t->block);
  } else {
    long source_at = t->collective == ALL_TO_ALL ? rank * t->block : 0;
    for (int source = 0; source < ranks; source++) {
      wrong += differences(t->out + source * t->block, t->block, source, source_at);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return wrong;
}

static float *allocate(long count, const char *text) {
  void *memory = NULL;
  if (posix_memalign(&memory, 4096, (size_t)(count + 1) * sizeof(float)) != 0) {
    fail("out of memory", text);
  }
  return memory;
}

static struct task parse(const char *text) {
  char name[32];
  long bytes;
  if (sscanf(text, "%31[^:]:f32:%ld", name, &bytes) != 2) {
    fail("malformed task", text);
  }
  struct task t = {.collective = ALL_REDUCE, .total = bytes / (long)sizeof(float)};
  while (strcmp(name, NAMES[t.collective]) != 0) {
    if (++t.collective == COLLECTIVES) {
      fail("unknown collective", text);
    }
  }
  t.block = t.total / ranks;
  t.in_count = t.collective == ALL_GATHER ? t.block : t.total;
  t.in = allocate(t.in_count, text);
  t.out = allocate(t.total, text);
  return t;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static void measure(const char *text, double warm_seconds, double timed_seconds) {
  struct task t = parse(text);
  double each = batch(&t, 1), spent = 0;
  while (spent < warm_seconds) {
    int calls = calls_for(BATCH_SECONDS, each, 1);
    double seconds = batch(&t, calls);
    each = seconds / calls;
    spent += seconds;
  }
  int calls = calls_for(timed_seconds, each, LEAST_CALLS);
  batch(&t, calls);
  long wrong = check(&t);
  MPI_Allreduce(MPI_IN_PLACE, times, calls, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  qsort(times, (size_t)calls, sizeof times[0], ascending);
  if (rank == 0) {
    printf("result %s wrong=%ld us=%.4f\n", text, wrong, times[calls / 2] * 1e6);
    fflush(stdout);
  }
  free(t.in);
  free(t.out);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  make_tile(tiles[0], rank, 0);
  make_tile(tiles[1], rank, 1);
  if (rank == 0) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    printf("version %.*s\n", (int)strcspn(version, ",\n"), version);
  }
  for (int i = 3; i < argc; i++) {
    measure(argv[i], atof(argv[1]) / 1e3, atof(argv[2]) / 1e3);
  }
  MPI_Finalize();
  return 0;
}
