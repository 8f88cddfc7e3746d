/* The NCCL side of scripts/compare. It does the work of GpuWorker.java, by the same method.
 *
 * Usage: nccl_worker LIBRARY FOLDER WARM_MS TIMED_MS all-reduce:f32:BYTES...
 * The ranks meet in the empty FOLDER. WEFT_RANK and WEFT_WORLD_SIZE say who they are. */
#define _GNU_SOURCE

#include <cuda.h>
#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_CALLS = 7, MOST_CALLS = 200000, MEETING_SECONDS = 60 };
static const double BATCH_SECONDS = 0.02;

static int rank, ranks;
static void *library;
static ncclComm_t comm;
static CUstream stream;
static CUdeviceptr number;
static double *host_number;
static __typeof__(ncclAllReduce) *all_reduce;
static __typeof__(ncclCommGetAsyncError) *get_state;

static void fail(const char *what, int result) {
  fprintf(stderr, "nccl_worker: rank %d: %s failed with %d\n", rank, what, result);
  exit(2);
}

#define CHECK(call) do { int result = (call); if (result != 0) fail(#call, result); } while (0)

/* The library is opened by its name, so that it is the one that Weft uses. */
#define NCCL(function) ((__typeof__(function) *)dlsym(library, #function))

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* scripts/compare sets NCCL_COMM_BLOCKING=1, which is how most programs use NCCL. */
static ncclResult_t finished(ncclResult_t state) {
  while (state == ncclInProgress) CHECK(get_state(comm, &state));
  return state;
}

static void reduce(CUdeviceptr in, CUdeviceptr out, size_t count, ncclDataType_t type, ncclRedOp_t op) {
  CHECK(finished(all_reduce((void *)in, (void *)out, count, type, op, comm, stream)));
  CHECK(cuStreamSynchronize(stream));
}

static double greatest(double value) {
  *host_number = value;
  CHECK(cuMemcpyHtoDAsync(number, host_number, sizeof(double), stream));
  reduce(number, number, 1, ncclFloat64, ncclMax);
  CHECK(cuMemcpyDtoHAsync(host_number, number, sizeof(double), stream));
  CHECK(cuStreamSynchronize(stream));
  return *host_number;
}

/* Returns the slowest rank's seconds for one call. */
static double batch(CUdeviceptr in, CUdeviceptr out, size_t count, int calls) {
  greatest(0);
  double start = now();
  for (int i = 0; i < calls; i++) reduce(in, out, count, ncclFloat32, ncclSum);
  return greatest(now() - start) / calls;
}

static int calls_for(double seconds, double each, int at_least) {
  double calls = seconds / each;
  return calls < at_least ? at_least : calls > MOST_CALLS ? MOST_CALLS : (int)calls;
}

static void measure(const char *task, double warm_seconds, double timed_seconds) {
  size_t bytes;
  CHECK(sscanf(task, "all-reduce:f32:%zu", &bytes) != 1);
  size_t count = bytes / sizeof(float);
  float *host;
  CUdeviceptr in, out;
  CHECK(cuMemHostAlloc((void **)&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
  CHECK(cuMemAlloc(&in, bytes));
  CHECK(cuMemAlloc(&out, bytes));
  for (size_t i = 0; i < count; i++) host[i] = (float)(i % 61 + 1 + (size_t)rank);
  CHECK(cuMemcpyHtoDAsync(in, host, bytes, stream));
  batch(in, out, count, 1); /* This one makes the connections. */
  double each = batch(in, out, count, 1);
  for (double spent = 0; spent < warm_seconds;) {
    int calls = calls_for(BATCH_SECONDS, each, 1);
    each = batch(in, out, count, calls);
    spent += each * calls;
  }
  CHECK(cuMemsetD8Async(out, 0, bytes, stream));
  each = batch(in, out, count, calls_for(timed_seconds, each, LEAST_CALLS));
  CHECK(cuMemcpyDtoHAsync(host, out, bytes, stream));
  CHECK(cuStreamSynchronize(stream));
  double wrong = 0;
  for (size_t i = 0; i < count; i++)
    wrong += host[i] != (float)((int)(i % 61 + 1) * ranks + ranks * (ranks - 1) / 2);
  wrong = greatest(wrong);
  if (rank == 0) printf("result %s wrong=%.0f us=%.4f\n", task, wrong, each * 1e6);
  CHECK(cuMemFree(in));
  CHECK(cuMemFree(out));
  CHECK(cuMemFreeHost(host));
}

/* Rank 0 writes the id under another name first, so that nobody reads a part of it. */
static ncclUniqueId meet(const char *folder) {
  ncclUniqueId id;
  FILE *file;
  CHECK(chdir(folder));
  if (rank == 0) {
    CHECK(NCCL(ncclGetUniqueId)(&id));
    CHECK(!(file = fopen("draft", "w")) || fwrite(&id, sizeof id, 1, file) != 1 || fclose(file));
    CHECK(rename("draft", "id"));
    return id;
  }
  for (double start = now(); !(file = fopen("id", "r")); usleep(10000))
    CHECK(now() - start > MEETING_SECONDS);
  CHECK(fread(&id, sizeof id, 1, file) != 1 || fclose(file));
  return id;
}

int main(int argc, char **argv) {
  CHECK(argc < 5 || !getenv("WEFT_RANK") || !getenv("WEFT_WORLD_SIZE"));
  rank = atoi(getenv("WEFT_RANK"));
  ranks = atoi(getenv("WEFT_WORLD_SIZE"));
  CHECK(!(library = dlopen(argv[1], RTLD_NOW)));
  all_reduce = NCCL(ncclAllReduce);
  get_state = NCCL(ncclCommGetAsyncError);

  CUdevice device;
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, rank));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAlloc(&number, sizeof(double)));
  CHECK(cuMemHostAlloc((void **)&host_number, sizeof(double), CU_MEMHOSTALLOC_DEVICEMAP));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  CHECK(finished(NCCL(ncclCommInitRankConfig)(&comm, ranks, meet(argv[2]), rank, &config)));

  int version;
  CHECK(NCCL(ncclGetVersion)(&version));
  if (rank == 0) printf("version NCCL %d.%d.%d\n", version / 10000, version / 100 % 100, version % 100);
  for (int i = 5; i < argc; i++) measure(argv[i], atof(argv[3]) / 1e3, atof(argv[4]) / 1e3);
  CHECK(finished(NCCL(ncclCommFinalize)(comm)));
  CHECK(NCCL(ncclCommDestroy)(comm));
  return 0;
}
