/*
 * A strict stand-in for libnccl.so.2 on top of the driver's double, compiled against the real
 * nccl.h. Its ranks may be threads or processes of one machine.
 *
 *  - A call becomes a kernel on its stream, and so runs late and in order. A GPU runs one such
 *    kernel at a time, so communicators that ranks use in different orders deadlock.
 *  - Communicators must be non-blocking. Making one, finalizing one and every second launch are "in
 *    progress" for a while, and the first use of a connection until the peer is there too. Until
 *    then the kernel is not on the stream, and any other call is a breach.
 *  - Two ranks on one GPU are refused. Calls that differ hang, and so does a call with a dead peer.
 *  - Reductions start from the last rank and round at every step. A NaN has all its bits set, and
 *    MIN and MAX skip it.
 *  - An aborted kernel writes garbage. Aborting waits for the stream, and destroying for the peers.
 *  - Breaches and live objects are added to the driver's counts.
 *
 * The nccl_double_* functions let a test count calls, stall a GPU and inject errors.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <nccl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "driver_double.h"

enum { RANKS = 8, RING_BYTES = 1 << 20, POLLS = 2, GARBAGE = 0x5a };
enum kind { ALL_REDUCE, REDUCE, REDUCE_SCATTER, ALL_GATHER, BROADCAST, SEND, RECV };

typedef struct { _Atomic size_t written, read; } ring;

/* What the ranks of a communicator share. Collectives and messages have rings of their own. */
typedef struct {
  uint64_t magic;
  _Atomic int joined;
  struct { _Atomic int pid, left; int device, size; } ranks[RANKS];
  _Atomic int in_collective[RANKS], sending[RANKS][RANKS], receiving[RANKS][RANKS];
  ring rings[2][RANKS][RANKS];
  char bytes[2][RANKS][RANKS][RING_BYTES];
} clique;

typedef struct { uint64_t magic; int pid, file; } address;
typedef struct { long kind, count, type, op, root; } signature;

typedef struct {
  int peer, sends;
  char *data;
  size_t bytes, done; /* done also counts the signature, which goes first */
  signature seen;
} flow;

typedef struct {
  enum kind kind;
  signature call;
  int peer, flow_count;
  char *in, *out, *shares;
  size_t in_bytes, out_bytes;
  void *held[2];
  flow flows[2 * RANKS];
} task;

typedef struct {
  ncclComm_t comm;
  int count, room;
  task *tasks;
} kernel;

struct ncclComm {
  int rank, size, device, file, polls, launches;
  enum { CONNECTING, READY, LAUNCHING, FINALIZING, FINALIZED, FREED } state;
  ncclResult_t error;
  clique *shared;
  cudaStream_t stream;
  kernel *pending;
  _Atomic int aborted, in_call;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { char function[64]; int device; ncclResult_t result; } fault;
static struct { const char *function; long calls; } counts[32];
static _Atomic int stalled[RANKS], async_errors[RANKS], unused_ids;
static kernel *running[RANKS];
static const char *_Atomic last_warning = "";
static __thread int group_depth;
static __thread ncclResult_t group_error;
static __thread kernel *group;

#define DEMAND(condition, error) \
  if (!(condition)) { \
    double_count(0, 1); \
    fprintf(stderr, "NCCL double: %s needs %s\n", __func__, #condition); \
    return nccl##error; \
  }
#define INJECT(device) \
  { \
    ncclResult_t injected = count_call(__func__, device); \
    if (injected) return group_depth > 0 ? group_error = injected : injected; \
  }

static void leave(ncclComm_t *comm) { (*comm)->in_call = 0; }
#define ENTER(comm) \
  DEMAND(comm && comm->state != FREED, InvalidArgument); \
  DEMAND(!atomic_exchange(&comm->in_call, 1), InvalidUsage); \
  __attribute__((cleanup(leave))) ncclComm_t entered = comm

static ncclResult_t count_call(const char *function, int device) {
  pthread_mutex_lock(&lock);
  int i = 0;
  while (counts[i].function && counts[i].function != function) i++;
  counts[i].function = function;
  counts[i].calls++;
  int faulty = fault.function[0] && !strcmp(function, fault.function) && device == fault.device;
  if (faulty) fault.function[0] = 0;
  pthread_mutex_unlock(&lock);
  return faulty ? fault.result : ncclSuccess;
}

long nccl_double_calls(const char *function) {
  long calls = 0;
  pthread_mutex_lock(&lock);
  for (int i = 0; counts[i].function; i++)
    if (!strcmp(counts[i].function, function)) calls = counts[i].calls;
  pthread_mutex_unlock(&lock);
  return calls;
}

/* Makes the next call of a function on a device fail. */
void nccl_double_fail(const char *function, int device, ncclResult_t result) {
  pthread_mutex_lock(&lock);
  snprintf(fault.function, sizeof fault.function, "%s", function);
  fault.device = device;
  fault.result = result;
  pthread_mutex_unlock(&lock);
}

/* Keeps a device's kernels from ending, and its new communicators from joining their peers. */
void nccl_double_stall(int device, int on) { stalled[device] = on; }

/* Gives the next communicator that is polled on a device an asynchronous error. */
void nccl_double_fail_later(int device, ncclResult_t result) { async_errors[device] = result; }

/* Stops counting as leaks the ids from which rank 0 has made no communicator. */
void nccl_double_forget_ids(void) { double_count(-atomic_exchange(&unused_ids, 0), 0); }

ncclResult_t ncclGetVersion(int *version) { *version = NCCL_VERSION_CODE; return ncclSuccess; }

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "a remote error, reported by the double"
                                   : "a local error, reported by the double";
}

const char *ncclGetLastError(ncclComm_t comm) { return last_warning; }

/* Like NCCL's listener, the file is a leak unless a communicator is made from it. */
ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  INJECT(double_current_device());
  address root = {.pid = getpid(), .file = memfd_create("nccl-double", MFD_CLOEXEC)};
  if (getrandom(&root.magic, 8, 0) != 8 || ftruncate(root.file, sizeof(clique)) != 0 ||
      pwrite(root.file, &root.magic, 8, 0) != 8)
    return ncclSystemError;
  memset(id, GARBAGE, sizeof *id);
  memcpy(id, &root, sizeof root);
  unused_ids++;
  double_count(1, 0);
  return ncclSuccess;
}

static clique *attach(address root) {
  char path[64];
  uint64_t magic = 0;
  snprintf(path, sizeof path, "/proc/%d/fd/%d", root.pid, root.file);
  char target[64] = "";
  if (readlink(path, target, sizeof target - 1) < 0 || !strstr(target, "nccl-double")) return NULL;
  int file = open(path, O_RDWR | O_CLOEXEC);
  void *shared = MAP_FAILED;
  if (file >= 0 && pread(file, &magic, 8, 0) == 8 && magic == root.magic)
    shared = mmap(NULL, sizeof(clique), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  return shared == MAP_FAILED ? NULL : shared;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *made, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
  int device = double_current_device();
  ncclConfig_t expected = NCCL_CONFIG_INITIALIZER;
  expected.blocking = 0;
  DEMAND(device >= 0, UnhandledCudaError);
  DEMAND(size <= RANKS && rank >= 0 && rank < size && group_depth == 0, InvalidArgument);
  DEMAND(config && config->size == expected.size && config->magic == expected.magic &&
             config->version == expected.version && config->blocking == expected.blocking &&
             config->maxCTAs == expected.maxCTAs && config->netName == expected.netName,
         InvalidArgument);
  address root;
  memcpy(&root, &id, sizeof root);
  ncclComm_t comm = *made = calloc(1, sizeof *comm);
  comm->rank = rank;
  comm->size = size;
  comm->device = device;
  comm->file = rank == 0 ? root.file : -1;
  unused_ids -= rank == 0;
  comm->polls = POLLS;
  comm->error = count_call(__func__, device);
  comm->shared = comm->error || stalled[device] ? NULL : attach(root);
  double_count(1, 0);
  if (comm->shared) {
    DEMAND(!comm->shared->ranks[rank].pid, InvalidUsage);
    comm->shared->ranks[rank].device = device;
    comm->shared->ranks[rank].size = size;
    comm->shared->ranks[rank].pid = getpid();
    comm->shared->joined++;
  }
  return ncclInProgress;
}

static ncclResult_t try_connect(ncclComm_t comm) {
  clique *shared = comm->shared;
  if (!shared || shared->joined < comm->size) return ncclInProgress;
  for (int a = 0; a < comm->size; a++) {
    DEMAND(shared->ranks[a].size == comm->size, InvalidUsage);
    for (int b = 0; b < a; b++) {
      if (shared->ranks[a].device == shared->ranks[b].device) last_warning = "two ranks, one GPU";
      DEMAND(shared->ranks[a].device != shared->ranks[b].device, InvalidUsage);
    }
  }
  return ncclSuccess;
}

static size_t size_of(long type) {
  switch (type) {
    case ncclInt8: case ncclUint8: return 1;
    case ncclFloat16: case ncclBfloat16: return 2;
    case ncclInt32: case ncclUint32: case ncclFloat32: return 4;
    case ncclInt64: case ncclUint64: case ncclFloat64: return 8;
    default: return 0;
  }
}

static double combine(double a, double b, long op) {
  return op == ncclSum ? a + b : op == ncclProd ? a * b : op == ncclMin ? fmin(a, b) : fmax(a, b);
}

static float from_bf16(uint16_t bits) {
  return (union { uint32_t bits; float value; }){(uint32_t)bits << 16}.value;
}

static uint16_t to_bf16(float value) {
  uint32_t bits = (union { float value; uint32_t bits; }){value}.bits;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static void accumulate(char *total, const char *share, size_t count, long type, long op) {
#define EACH(T, expression) \
  for (size_t i = 0; i < count; i++) { \
    T a = ((T *)total)[i], b = ((const T *)share)[i]; \
    expression; \
  } \
  break
#define INTEGERS(T) \
  EACH(T, ((T *)total)[i] = op == ncclSum    ? (T)((uint64_t)a + (uint64_t)b) \
                            : op == ncclProd ? (T)((uint64_t)a * (uint64_t)b) \
                            : (op == ncclMin) == (a < b) ? a : b)
#define FLOATS(T, BITS, widen, narrow) \
  EACH(T, double c = combine(widen(a), widen(b), op); \
       if (isnan(c)) ((BITS *)total)[i] = (BITS)-1 >> 1; else ((T *)total)[i] = narrow(c))
  switch (type) {
    case ncclInt8: INTEGERS(int8_t);
    case ncclUint8: INTEGERS(uint8_t);
    case ncclInt32: INTEGERS(int32_t);
    case ncclUint32: INTEGERS(uint32_t);
    case ncclInt64: INTEGERS(int64_t);
    case ncclUint64: INTEGERS(uint64_t);
    case ncclFloat16: FLOATS(_Float16, uint16_t, (double), (_Float16));
    case ncclBfloat16: FLOATS(uint16_t, uint16_t, from_bf16, to_bf16);
    case ncclFloat32: FLOATS(float, uint32_t, (double), (float));
    case ncclFloat64: FLOATS(double, uint64_t, (double), (double));
  }
}

/* Moves bytes between a ring and a buffer, as many as it can. */
static size_t move(ring *r, char *bytes, int sends, char *data, size_t wanted) {
  size_t at = sends ? r->written : r->read;
  size_t can = sends ? RING_BYTES - (at - r->read) : r->written - at;
  size_t count = wanted < can ? wanted : can;
  size_t first = RING_BYTES - at % RING_BYTES < count ? RING_BYTES - at % RING_BYTES : count;
  if (sends) {
    memcpy(bytes + at % RING_BYTES, data, first);
    memcpy(bytes, data + first, count - first);
    r->written = at + count;
  } else {
    memcpy(data, bytes + at % RING_BYTES, first);
    memcpy(data + first, bytes, count - first);
    r->read = at + count;
  }
  return count;
}

static int pump(ncclComm_t comm, task *t, flow *f) {
  int messages = t->kind >= SEND;
  int from = f->sends ? comm->rank : f->peer, to = f->sends ? f->peer : comm->rank;
  ring *r = &comm->shared->rings[messages][from][to];
  char *bytes = comm->shared->bytes[messages][from][to];
  size_t head = sizeof(signature);
  if (f->done < head)
    f->done += move(r, bytes, f->sends, (char *)(f->sends ? &t->call : &f->seen) + f->done,
                    head - f->done);
  if (f->done < head || (!f->sends && memcmp(&f->seen, &t->call, head))) return 0;
  if (f->done < head + f->bytes)
    f->done += move(r, bytes, f->sends, f->data + (f->done - head), head + f->bytes - f->done);
  return f->done == head + f->bytes;
}

static void finish(ncclComm_t comm, task *t) {
  if (t->out && comm->aborted) {
    memset(t->out, GARBAGE, t->out_bytes);
  } else if (t->shares) {
    memcpy(t->out, t->shares + (comm->size - 1) * t->out_bytes, t->out_bytes);
    for (int rank = comm->size - 1; rank-- > 0;)
      accumulate(t->out, t->shares + rank * t->out_bytes, t->call.count, t->call.type, t->call.op);
  }
  for (int i = 0; i < 2; i++)
    if (t->held[i]) double_release_memory(t->held[i]);
  free(t->shares);
}

static int run(void *argument) {
  kernel *k = argument;
  ncclComm_t comm = k->comm;
  if (running[comm->device] && running[comm->device] != k) return 0;
  running[comm->device] = k;
  if (!comm->aborted) {
    if (stalled[comm->device]) return 0;
    /* A ring serves its flows in order. */
    char waiting[2][2][RANKS] = {0}, any_waiting = 0;
    for (task *t = k->tasks; t < k->tasks + k->count; t++)
      for (flow *f = t->flows; f < t->flows + t->flow_count; f++) {
        char *waits = &waiting[t->kind >= SEND][f->sends][f->peer];
        any_waiting |= *waits = *waits || !pump(comm, t, f);
      }
    if (any_waiting) return 0;
  }
  /* A GPU knows nothing of this thread's floating-point mode. */
  unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80);
  for (task *t = k->tasks; t < k->tasks + k->count; t++) finish(comm, t);
  __builtin_ia32_ldmxcsr(mode);
  running[comm->device] = NULL;
  free(k->tasks);
  free(k);
  return 1;
}

/* A connection is made at its first use, by both of its ends. */
static int is_connected(kernel *k) {
  clique *shared = k->comm->shared;
  int me = k->comm->rank, connected = 1;
  for (task *t = k->tasks; t < k->tasks + k->count; t++) {
    _Atomic int *mine = t->kind == SEND   ? &shared->sending[me][t->peer]
                        : t->kind == RECV ? &shared->receiving[t->peer][me]
                                          : &shared->in_collective[me];
    if (!*mine) *mine = 1;
    if (t->kind == SEND) connected &= shared->receiving[me][t->peer];
    if (t->kind == RECV) connected &= shared->sending[t->peer][me];
    for (int rank = 0; t->kind < SEND && rank < k->comm->size; rank++)
      connected &= shared->in_collective[rank];
  }
  return connected;
}

static ncclResult_t try_launch(ncclComm_t comm) {
  if (!comm->aborted && !is_connected(comm->pending)) return ncclInProgress;
  DEMAND(double_launch(comm->device, comm->stream, run, comm->pending), UnhandledCudaError);
  comm->pending = NULL;
  return ncclSuccess;
}

static ncclResult_t progress(ncclComm_t comm) {
  if (!comm->error && async_errors[comm->device])
    comm->error = atomic_exchange(&async_errors[comm->device], 0);
  if (comm->error || comm->state == READY || comm->state == FINALIZED) return comm->error;
  if (comm->polls-- > 0) return ncclInProgress;
  ncclResult_t result = comm->state == CONNECTING  ? try_connect(comm)
                        : comm->state == LAUNCHING ? try_launch(comm)
                                                   : ncclSuccess;
  if (result == ncclSuccess) comm->state = comm->state == FINALIZING ? FINALIZED : READY;
  else if (result != ncclInProgress) comm->error = result;
  return result;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  ENTER(comm);
  *state = progress(comm);
  return ncclSuccess;
}

static int overlap(const char *a, size_t a_bytes, const char *b, size_t b_bytes) {
  return a && b && a < b + b_bytes && b < a + a_bytes;
}

/* The tasks of a group run at once, so none may touch what another writes. */
static ncclResult_t check_group(kernel *k) {
  int me = k->comm->rank, unmatched = 0;
  for (task *a = k->tasks; a < k->tasks + k->count; a++) {
    if (a->kind >= SEND && a->peer == me) unmatched += a->kind == SEND ? 1 : -1;
    for (task *b = k->tasks; a->out && b < k->tasks + k->count; b++) {
      int to_itself = a->kind == RECV && b->kind == SEND && a->peer == me && b->peer == me;
      if (a == b || (to_itself && a->out == b->in)) continue;
      DEMAND(!overlap(a->out, a->out_bytes, b->in, b->in_bytes), InvalidUsage);
      DEMAND(!overlap(a->out, a->out_bytes, b->out, b->out_bytes), InvalidUsage);
    }
  }
  DEMAND(unmatched == 0, InvalidUsage);
  return ncclSuccess;
}

static ncclResult_t submit(void) {
  kernel *k = group;
  ncclResult_t error = group_error;
  group = NULL;
  group_error = ncclSuccess;
  if (!k) return error;
  ncclComm_t comm = k->comm;
  comm->pending = k;
  comm->state = LAUNCHING;
  comm->polls = comm->launches++ % 2 * POLLS;
  if (!comm->error) comm->error = error ? error : check_group(k);
  return progress(comm);
}

ncclResult_t ncclGroupStart(void) { group_depth++; return ncclSuccess; }

ncclResult_t ncclGroupEnd(void) {
  DEMAND(group_depth > 0, InvalidUsage);
  return --group_depth > 0 ? ncclSuccess : submit();
}

static void add_flow(task *t, int peer, int sends, char *data, size_t bytes) {
  t->flows[t->flow_count++] = (flow){peer, sends, data, bytes};
}

static void add_flows(ncclComm_t comm, task *t, size_t bytes) {
  if (t->kind <= REDUCE_SCATTER && t->out) t->shares = malloc(comm->size * bytes);
  for (int rank = 0; rank < comm->size; rank++) {
    int to_peer = t->kind == REDUCE || t->kind == SEND;
    if (t->in && (!to_peer || rank == t->peer))
      add_flow(t, rank, 1, t->in + (t->kind == REDUCE_SCATTER ? rank * bytes : 0), bytes);
  }
  for (int rank = 0; t->out && rank < comm->size; rank++) {
    if (t->shares) add_flow(t, rank, 0, t->shares + rank * bytes, bytes);
    else if (t->kind == ALL_GATHER) add_flow(t, rank, 0, t->out + rank * bytes, bytes);
    else if (rank == t->peer) add_flow(t, rank, 0, t->out, bytes);
  }
}

static ncclResult_t add(enum kind kind, const char *in, char *out, size_t count, long type, long op,
                        int peer, ncclComm_t comm, cudaStream_t stream) {
  ENTER(comm);
  DEMAND(comm->state == READY && !comm->error, InvalidArgument);
  DEMAND(size_of(type) && op <= ncclMin && peer >= 0 && peer < comm->size, InvalidArgument);
  DEMAND(count > 0 && stream, InvalidArgument); /* legal, but Weft has no use for either */
  DEMAND(!comm->stream || comm->stream == stream, InvalidUsage);
  DEMAND(!group || group->comm == comm, InvalidUsage);
  size_t bytes = count * size_of(type), own = comm->rank * bytes;
  task t = {kind, {kind == RECV ? SEND : kind, count, type, op, kind < SEND ? peer : 0}, peer};
  t.in_bytes = kind == REDUCE_SCATTER ? comm->size * bytes : bytes;
  t.out_bytes = kind == ALL_GATHER ? comm->size * bytes : bytes;
  if (kind != RECV && (kind != BROADCAST || peer == comm->rank)) {
    DEMAND((uintptr_t)in % size_of(type) == 0, InvalidArgument);
    DEMAND(t.held[0] = double_hold_memory(comm->device, in, t.in_bytes, &t.in), InvalidArgument);
  }
  if (kind != SEND && (kind != REDUCE || peer == comm->rank)) {
    DEMAND((uintptr_t)out % size_of(type) == 0, InvalidArgument);
    DEMAND(t.held[1] = double_hold_memory(comm->device, out, t.out_bytes, &t.out), InvalidArgument);
  }
  if (overlap(t.in, t.in_bytes, t.out, t.out_bytes))
    DEMAND(in + (kind == REDUCE_SCATTER) * own == out + (kind == ALL_GATHER) * own, InvalidUsage);
  add_flows(comm, &t, bytes);
  comm->stream = stream;
  if (!group) (group = calloc(1, sizeof *group))->comm = comm;
  if (group->count == group->room)
    group->tasks = realloc(group->tasks, (group->room = 2 * group->room + 1) * sizeof t);
  group->tasks[group->count++] = t;
  return group_depth > 0 ? ncclSuccess : submit();
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  INJECT(comm->device);
  return add(ALL_REDUCE, in, out, count, type, op, 0, comm, stream);
}

ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  INJECT(comm->device);
  return add(REDUCE, in, out, count, type, op, root, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  INJECT(comm->device);
  return add(REDUCE_SCATTER, in, out, count, type, op, 0, comm, stream);
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  INJECT(comm->device);
  return add(ALL_GATHER, in, out, count, type, 0, 0, comm, stream);
}

ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  INJECT(comm->device);
  return add(BROADCAST, in, out, count, type, 0, root, comm, stream);
}

ncclResult_t ncclSend(const void *in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  INJECT(comm->device);
  return add(SEND, in, NULL, count, type, 0, peer, comm, stream);
}

ncclResult_t ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  INJECT(comm->device);
  return add(RECV, NULL, out, count, type, 0, peer, comm, stream);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  ENTER(comm);
  INJECT(comm->device);
  if (comm->error) return comm->error;
  DEMAND(comm->state == READY, InvalidArgument);
  comm->state = FINALIZING;
  comm->polls = POLLS;
  return ncclInProgress;
}

/* The communicator itself is kept, so that a later use is a breach and not a crash. */
static ncclResult_t free_communicator(ncclComm_t comm) {
  if (comm->pending) try_launch(comm);
  if (comm->stream) double_drain(comm->device, comm->stream);
  if (comm->shared) {
    comm->shared->ranks[comm->rank].left = 1;
    for (int rank = 0; !comm->aborted && rank < comm->size; rank++)
      while (!comm->shared->ranks[rank].left && kill(comm->shared->ranks[rank].pid, 0) == 0)
        usleep(200);
    munmap(comm->shared, sizeof(clique));
  }
  if (comm->file >= 0) close(comm->file);
  comm->state = FREED;
  double_count(comm->file >= 0 ? -2 : -1, 0);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  ENTER(comm);
  count_call(__func__, comm->device);
  DEMAND(comm->state == FINALIZED, InvalidUsage); /* legal, but it could not be given up */
  return free_communicator(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  ENTER(comm);
  count_call(__func__, comm->device);
  comm->aborted = 1;
  return free_communicator(comm);
}
