/*
 * A strict stand-in for libcuda.so.1, compiled against the real cuda.h. It has two devices, or as
 * many as DOUBLE_DEVICES says.
 *
 *  - Device addresses are PROT_NONE, so the host cannot touch them. New memory holds garbage.
 *  - Work is as late as it may be: a stream moves only while somebody waits for it, one step per
 *    query, in order. Whoever does not wait sees old data on every run.
 *  - Freeing and unpinning wait while any stream of the device is held, as for a long kernel.
 *  - Registering shared memory pins its pages, not its addresses, and gives a different pointer.
 *  - Calls need a current context, handles must be live and of that context, copies need pinned
 *    host memory, and nothing may be freed under queued work. Each breach is counted.
 *
 * The double_* functions let a test count breaches and leaks, hold a stream and inject errors.
 */
#define _GNU_SOURCE
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "driver_double.h"

enum { MAX_DEVICES = 8, MAX_DEPTH = 8, GARBAGE = 0xa5, SKEW = 256 };
enum kind { DEVICE, MANAGED, PINNED, REGISTERED, STREAM, EVENT, MODULE };

typedef struct object object;
typedef struct step {
  struct step *next;
  char *to, *from; /* a copy; with no source a fill; with neither an event's mark */
  size_t bytes;
  int value;
  void (*run)(void *argument); /* or else a kernel */
  void *argument;
  int (*poll)(void *argument); /* or else one that may wait; it returns whether it has ended */
  object *source;              /* or else a wait until this stream has passed the ticket */
  object *uses[3];
  long ticket;
} step;

struct object {
  object *next;
  enum kind kind;
  int device, queued;
  char *host, *gpu, *pages; /* memory: its two addresses, and where the bytes really are */
  size_t bytes, gap, gap_end; /* a part may be only reserved */
  step *first, *last; /* streams */
  int held;
  long passed; /* the ticket of the last mark that the stream has reached */
  object *stream; /* events: where the newest mark is queued, until it is reached */
  long ticket;
  int timed;
  double millis;
};

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static object *objects, default_streams[MAX_DEVICES];
static int initialized, devices = 2, retained[MAX_DEVICES], fixed_millis, concurrent_managed = 1;
static long breaches, foreign_objects, overlaps, tickets, downloads_queued[MAX_DEVICES];
static struct { char function[64]; int device, skip; CUresult result; } fault;
static __thread int stack[MAX_DEPTH], depth;

#define CURRENT (stack[depth - 1])
#define ADDRESS(p) ((char *)(uintptr_t)(p))
#define POINTER(p) ((CUdeviceptr)(uintptr_t)(p))

static void unlock(int *unused) { (void)unused; pthread_mutex_unlock(&lock); }
#define LOCK __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)
#define DEMAND(condition, error) \
  if (!(condition)) { \
    breaches++; \
    fprintf(stderr, "driver double: %s needs %s\n", __func__, #condition); \
    return CUDA_ERROR_##error; \
  }
#define INJECT if (is_faulty(__func__)) return fault.result
#define ENTER LOCK; DEMAND(initialized, NOT_INITIALIZED); INJECT
#define ENTER_CONTEXT ENTER; DEMAND(depth > 0 && retained[CURRENT], INVALID_CONTEXT)

static int is_faulty(const char *function) {
  if (strcmp(function, fault.function) != 0) return 0;
  if (fault.device >= 0 && (depth == 0 || CURRENT != fault.device)) return 0;
  if (fault.skip-- > 0) return 0;
  fault.function[0] = 0;
  return 1;
}

static object *create(enum kind kind) {
  object *o = calloc(1, sizeof *o);
  o->kind = kind;
  o->device = CURRENT;
  o->next = objects;
  return objects = o;
}

static void destroy(object *o) {
  object **link = &objects;
  while (*link != o) link = &(*link)->next;
  *link = o->next;
  free(o);
}

static object *find_handle(void *handle, enum kind kind) {
  if (kind == STREAM && (uintptr_t)handle <= (uintptr_t)CU_STREAM_PER_THREAD)
    return &default_streams[CURRENT];
  for (object *o = objects; o; o = o->next)
    if (o == handle) return o->kind == kind && o->device == CURRENT ? o : NULL;
  return NULL;
}

static int covers(const char *base, size_t length, const char *p, size_t bytes) {
  return base && p >= base && p < base + length && bytes <= (size_t)(base + length - p);
}

static object *find_on_gpu(CUdeviceptr p, size_t bytes) {
  for (object *o = objects; o; o = o->next)
    if (covers(o->gpu, o->bytes, ADDRESS(p), bytes)) return o;
  return NULL;
}

static object *find_on_host(const void *p, size_t bytes) {
  for (object *o = objects; o; o = o->next)
    if (covers(o->host, o->bytes, p, bytes)) return o;
  return NULL;
}

/* Aligned to 256 bytes like the real thing, and to no more. */
static char *map(size_t bytes, int protection) {
  char *p = mmap(NULL, bytes + SKEW, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (p == MAP_FAILED) abort();
  if (protection != PROT_NONE) memset(p, GARBAGE, bytes + SKEW);
  return p + SKEW;
}

static void unmap(char *p, size_t bytes) { munmap(p - SKEW, bytes + SKEW); }

static CUresult allocate(enum kind kind, size_t bytes, char **address) {
  DEMAND(bytes > 0, INVALID_VALUE);
  if (bytes > 16ul << 30) return CUDA_ERROR_OUT_OF_MEMORY;
  object *o = create(kind);
  o->bytes = bytes;
  o->pages = map(bytes, PROT_READ | PROT_WRITE);
  o->host = kind == DEVICE ? NULL : o->pages;
  *address = o->gpu = kind == DEVICE ? map(bytes, PROT_NONE) : o->pages;
  return CUDA_SUCCESS;
}

static CUresult release(object *o) {
  DEMAND(o->queued == 0, INVALID_VALUE);
  if (o->gpu != o->pages) unmap(o->gpu, o->bytes);
  if (o->kind != REGISTERED) unmap(o->pages, o->bytes);
  else if (o->pages != o->host) munmap(o->pages, o->bytes);
  destroy(o);
  return CUDA_SUCCESS;
}

static void enqueue(object *stream, step work) {
  step *s = malloc(sizeof *s);
  *s = work;
  for (int i = 0; i < 3; i++)
    if (s->uses[i]) s->uses[i]->queued++;
  if (stream->first) stream->last->next = s;
  else stream->first = s;
  stream->last = s;
}

/* Returns 0 if the first step has to wait for something that cannot move now. */
static int advance(object *stream) {
  step *s = stream->first;
  if (s->source && s->source->passed < s->ticket) return !s->source->held && advance(s->source);
  if (s->poll && !s->poll(s->argument)) return 0;
  stream->first = s->next;
  if (s->ticket && !s->source) stream->passed = s->ticket;
  if (s->run) {
    s->run(s->argument);
  } else if (s->from) {
    memcpy(s->to, s->from, s->bytes);
    downloads_queued[s->uses[0]->device] -= s->value;
  } else if (s->to) {
    memset(s->to, s->value, s->bytes);
  } else if (s->uses[0] && s->uses[0]->ticket == s->ticket) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    s->uses[0]->millis = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
    s->uses[0]->stream = NULL;
  }
  for (int i = 0; i < 3; i++)
    if (s->uses[i]) s->uses[i]->queued--;
  free(s);
  return 1;
}

static void drain(object *stream) {
  while (stream->first) {
    if (stream->held) pthread_cond_wait(&released, &lock);
    else if (!advance(stream)) {
      pthread_mutex_unlock(&lock);
      nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
      pthread_mutex_lock(&lock);
    }
  }
}

static void forget_waits(object *stream, object *source) {
  for (step *s = stream->first; s; s = s->next)
    if (s->source == source) s->source = NULL, s->ticket = 0;
}

/* Whatever frees something waits for the kernels that run on the device, in any stream. */
static void await_kernels(void) {
  for (object *o = objects; o;)
    if (o->held && o->device == CURRENT) {
      pthread_cond_wait(&released, &lock);
      o = objects;
    } else {
      o = o->next;
    }
}

long double_breaches(void) { LOCK; return breaches; }

/* Uploads that were queued while a download to the same device's host side was still queued. */
long double_overlaps(void) { LOCK; return overlaps; }

long double_live_objects(void) {
  LOCK;
  long count = depth + foreign_objects;
  for (int device = 0; device < devices; device++) count += retained[device];
  for (object *o = objects; o; o = o->next) count++;
  return count;
}

/* Makes one call of a function fail, after skipping some; on one device, or on any if negative. */
void double_fail(const char *function, int device, int skip, CUresult result) {
  LOCK;
  snprintf(fault.function, sizeof fault.function, "%s", function);
  fault.device = device;
  fault.skip = skip;
  fault.result = result;
}

int double_withdraw_fault(void) {
  LOCK;
  int pending = fault.function[0] != 0;
  fault.function[0] = 0;
  return pending;
}

void double_fix_elapsed(int millis) { LOCK; fixed_millis = millis; }

void double_hold(object *stream, int held) {
  LOCK;
  stream->held = held;
  pthread_cond_broadcast(&released);
}

void double_concurrent_managed(int supported) { LOCK; concurrent_managed = supported; }

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(constant) case constant: *name = #constant; return CUDA_SUCCESS
  switch (error) {
    NAME(CUDA_ERROR_INVALID_VALUE);
    NAME(CUDA_ERROR_OUT_OF_MEMORY);
    NAME(CUDA_ERROR_NO_DEVICE);
    NAME(CUDA_ERROR_INVALID_CONTEXT);
    NAME(CUDA_ERROR_INVALID_HANDLE);
    NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    NAME(CUDA_ERROR_NOT_SUPPORTED);
    default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  CUresult result = cuGetErrorName(error, text);
  if (result == CUDA_SUCCESS) *text = "reported by the double";
  return result;
}

CUresult cuInit(unsigned flags) {
  LOCK; INJECT;
  DEMAND(flags == 0, INVALID_VALUE);
  if (getenv("DOUBLE_DEVICES")) devices = atoi(getenv("DOUBLE_DEVICES"));
  DEMAND(devices <= MAX_DEVICES, INVALID_VALUE);
  initialized = 1;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { *version = CUDA_VERSION; return CUDA_SUCCESS; }

CUresult cuDeviceGetCount(int *count) { ENTER; *count = devices; return CUDA_SUCCESS; }

/* A device handle is not its ordinal. */
#define ORDINAL(device) ((device) - 100)
#define DEMAND_DEVICE(device) DEMAND((unsigned)ORDINAL(device) < devices, INVALID_DEVICE)

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER; DEMAND_DEVICE(ordinal + 100);
  *device = ordinal + 100;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  ENTER; DEMAND_DEVICE(device);
  snprintf(name, length, "Test double %d", ORDINAL(device));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  ENTER; DEMAND_DEVICE(device);
  memset(uuid, GARBAGE, sizeof *uuid);
  uuid->bytes[15] = ORDINAL(device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  ENTER; DEMAND_DEVICE(device);
  *bytes = 16ul << 30;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  ENTER; DEMAND_DEVICE(device);
  DEMAND(attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, INVALID_VALUE);
  *value = concurrent_managed;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER; DEMAND_DEVICE(device);
  retained[ORDINAL(device)]++;
  *context = (CUcontext)&retained[ORDINAL(device)];
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  ENTER; DEMAND_DEVICE(device);
  DEMAND(retained[ORDINAL(device)] > 0, INVALID_CONTEXT);
  retained[ORDINAL(device)]--;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  ENTER;
  size_t device = (int *)context - retained;
  DEMAND(device < devices && retained[device] && depth < MAX_DEPTH, INVALID_CONTEXT);
  stack[depth++] = device;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  ENTER_CONTEXT;
  *context = (CUcontext)&retained[stack[--depth]];
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t bytes) {
  ENTER_CONTEXT;
  return allocate(DEVICE, bytes, (char **)p);
}

CUresult cuMemAllocManaged(CUdeviceptr *p, size_t bytes, unsigned flags) {
  ENTER_CONTEXT;
  DEMAND(flags == CU_MEM_ATTACH_GLOBAL, INVALID_VALUE);
  return allocate(MANAGED, bytes, (char **)p);
}

CUresult cuMemHostAlloc(void **p, size_t bytes, unsigned flags) {
  ENTER_CONTEXT;
  DEMAND(flags & CU_MEMHOSTALLOC_DEVICEMAP, INVALID_VALUE);
  return allocate(PINNED, bytes, (char **)p);
}

CUresult cuMemFree(CUdeviceptr p) {
  ENTER_CONTEXT;
  await_kernels();
  object *o = find_on_gpu(p, 0);
  DEMAND(o && o->gpu == ADDRESS(p) && (o->kind == DEVICE || o->kind == MANAGED), INVALID_VALUE);
  return release(o);
}

CUresult cuMemFreeHost(void *p) {
  ENTER_CONTEXT;
  await_kernels();
  object *o = find_on_host(p, 0);
  DEMAND(o && o->host == p && o->kind == PINNED, INVALID_VALUE);
  return release(o);
}

CUresult cuMemHostRegister(void *p, size_t bytes, unsigned flags) {
  ENTER_CONTEXT;
  DEMAND(bytes > 0 && (flags & CU_MEMHOSTREGISTER_DEVICEMAP), INVALID_VALUE);
  DEMAND(msync(p, bytes, MS_ASYNC) == 0, INVALID_VALUE); /* mapped, and on a page boundary */
  for (object *o = objects; o; o = o->next)
    DEMAND(!o->host || o->host >= (char *)p + bytes || o->host + o->bytes <= (char *)p,
           HOST_MEMORY_ALREADY_REGISTERED);
  object *o = create(REGISTERED);
  o->host = p;
  o->bytes = bytes;
  o->gpu = map(bytes, PROT_NONE);
  o->pages = mremap(p, 0, bytes, MREMAP_MAYMOVE); /* a second view, if the mapping is shared */
  if (o->pages == MAP_FAILED) o->pages = p;
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p) {
  ENTER_CONTEXT;
  await_kernels();
  object *o = find_on_host(p, 0);
  DEMAND(o && o->host == p && o->kind == REGISTERED, HOST_MEMORY_NOT_REGISTERED);
  DEMAND(msync(p, o->bytes, MS_ASYNC) == 0, INVALID_VALUE); /* not unmapped yet */
  return release(o);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *gpu, void *p, unsigned flags) {
  ENTER_CONTEXT;
  object *o = find_on_host(p, 0);
  DEMAND(o && o->kind != MANAGED && flags == 0, INVALID_VALUE);
  *gpu = POINTER(o->gpu + ((char *)p - o->host));
  return CUDA_SUCCESS;
}

void double_unmap(CUdeviceptr p, size_t bytes) {
  LOCK;
  object *o = find_on_gpu(p, bytes);
  o->gap = ADDRESS(p) - o->gpu;
  o->gap_end = o->gap + bytes;
}

/* Unlike the range of a pointer, which is its reservation, this is one mapping. */
CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr p) {
  ENTER_CONTEXT;
  object *o = find_on_gpu(p, 0);
  size_t at = o ? ADDRESS(p) - o->gpu : 0;
  if (!o || (at >= o->gap && at < o->gap_end)) return CUDA_ERROR_NOT_FOUND;
  if (start) *start = POINTER(o->gpu + (at < o->gap ? 0 : o->gap_end));
  if (bytes) *bytes = at < o->gap ? o->gap : o->bytes - o->gap_end;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr p) {
  ENTER_CONTEXT;
  object *o = find_on_gpu(p, 0);
  char *base = o ? o->gpu : NULL;
  if (!o && (o = find_on_host(ADDRESS(p), 0))) base = o->host;
  if (!o || covers(base + o->gap, o->gap_end - o->gap, ADDRESS(p), 1))
    return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *(unsigned *)value = o->kind <= MANAGED ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
      break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)value = o->kind == MANAGED; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = o->device; break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(char **)value = base; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)value = o->bytes; break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      if (!o->host) return CUDA_ERROR_INVALID_VALUE;
      *(char **)value = o->host + (ADDRESS(p) - base);
      break;
    default: DEMAND(!"a known attribute", INVALID_VALUE);
  }
  return CUDA_SUCCESS;
}

static CUresult copy(CUdeviceptr gpu, const void *host, size_t bytes, CUstream handle, int down) {
  object *stream = find_handle(handle, STREAM);
  object *far = find_on_gpu(gpu, bytes), *pinned = find_on_host(host, bytes);
  DEMAND(stream, INVALID_HANDLE);
  DEMAND(far && (far->kind != DEVICE || far->device == CURRENT), INVALID_VALUE);
  DEMAND(pinned, INVALID_VALUE);
  char *there = far->pages + (ADDRESS(gpu) - far->gpu);
  char *here = pinned->pages + ((const char *)host - pinned->host);
  overlaps += !down && downloads_queued[far->device] > 0;
  downloads_queued[far->device] += down;
  enqueue(stream, (step){.to = down ? here : there, .from = down ? there : here, .bytes = bytes,
                         .value = down, .uses = {far, pinned}});
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  ENTER_CONTEXT;
  return copy(to, from, bytes, stream, 0);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER_CONTEXT;
  return copy(from, to, bytes, stream, 1);
}

CUresult cuMemsetD8Async(CUdeviceptr p, unsigned char value, size_t bytes, CUstream handle) {
  ENTER_CONTEXT;
  object *stream = find_handle(handle, STREAM), *o = find_on_gpu(p, bytes);
  DEMAND(stream, INVALID_HANDLE);
  DEMAND(o, INVALID_VALUE);
  enqueue(stream, (step){.to = o->pages + (ADDRESS(p) - o->gpu), .bytes = bytes, .value = value,
                         .uses = {o}});
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  ENTER_CONTEXT;
  DEMAND(flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE); /* no other kind is modelled */
  *stream = (CUstream)create(STREAM);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle) {
  ENTER_CONTEXT;
  object *stream = find_handle(handle, STREAM);
  DEMAND(stream, INVALID_HANDLE);
  drain(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
  ENTER_CONTEXT;
  object *stream = find_handle(handle, STREAM);
  DEMAND(stream == (object *)handle, INVALID_HANDLE);
  drain(stream);
  for (int device = 0; device < devices; device++) forget_waits(&default_streams[device], stream);
  for (object *o = objects; o; o = o->next) forget_waits(o, stream);
  destroy(stream);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  ENTER_CONTEXT;
  object *o = create(EVENT);
  o->timed = !(flags & CU_EVENT_DISABLE_TIMING);
  *event = (CUevent)o;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle) {
  ENTER_CONTEXT;
  object *event = find_handle(handle, EVENT), *stream = find_handle(stream_handle, STREAM);
  DEMAND(event && stream, INVALID_HANDLE);
  event->stream = stream;
  event->ticket = ++tickets;
  enqueue(stream, (step){.uses = {event}, .ticket = event->ticket});
  return CUDA_SUCCESS;
}

/* The stream waits for the event's newest mark, and the event may be of another device. */
CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags) {
  ENTER_CONTEXT;
  object *stream = find_handle(stream_handle, STREAM), *event = objects;
  while (event && event != (object *)handle) event = event->next;
  DEMAND(stream && event && event->kind == EVENT, INVALID_HANDLE);
  DEMAND(flags == 0 && event->ticket, INVALID_VALUE); /* the real one would not wait at all */
  if (event->stream) enqueue(stream, (step){.source = event->stream, .ticket = event->ticket});
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent handle) {
  ENTER_CONTEXT;
  object *event = find_handle(handle, EVENT);
  DEMAND(event, INVALID_HANDLE);
  if (!event->stream) return CUDA_SUCCESS;
  if (!event->stream->held) advance(event->stream);
  return CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *millis, CUevent start_handle, CUevent end_handle) {
  ENTER_CONTEXT;
  object *start = find_handle(start_handle, EVENT), *end = find_handle(end_handle, EVENT);
  DEMAND(start && end && start->timed && end->timed && start->ticket && end->ticket, INVALID_HANDLE);
  if (start->stream || end->stream) return CUDA_ERROR_NOT_READY;
  *millis = fixed_millis ? fixed_millis : end->millis - start->millis;
  return CUDA_SUCCESS;
}

static void forget_marks(object *stream, object *event) {
  for (step *s = stream->first; s; s = s->next)
    if (s->uses[0] == event) s->uses[0] = NULL;
}

CUresult cuEventDestroy(CUevent handle) {
  ENTER_CONTEXT;
  object *event = find_handle(handle, EVENT);
  DEMAND(event, INVALID_HANDLE);
  forget_marks(&default_streams[CURRENT], event);
  for (object *o = objects; o; o = o->next) forget_marks(o, event);
  destroy(event);
  return CUDA_SUCCESS;
}

int double_current_device(void) { return depth > 0 ? CURRENT : -1; }

void double_count(int objects, int new_breaches) {
  LOCK;
  foreign_objects += objects;
  breaches += new_breaches;
}

void *double_hold_memory(int device, const void *pointer, size_t bytes, char **pages) {
  LOCK;
  object *o = find_on_gpu(POINTER(pointer), bytes);
  if (!o || (o->kind == DEVICE && o->device != device)) return NULL;
  o->queued++;
  *pages = o->pages + ((const char *)pointer - o->gpu);
  return o;
}

void double_release_memory(void *held) { ((object *)held)->queued--; }

static object *find_stream(int device, CUstream handle) {
  stack[depth++] = device;
  object *stream = find_handle(handle, STREAM);
  depth--;
  return stream;
}

int double_launch(int device, CUstream handle, int (*poll)(void *), void *argument) {
  LOCK;
  object *stream = find_stream(device, handle);
  if (stream) enqueue(stream, (step){.poll = poll, .argument = argument});
  return stream != NULL;
}

void double_drain(int device, CUstream handle) {
  LOCK;
  object *stream = find_stream(device, handle);
  if (stream) drain(stream);
}

#include "kernel_double.c"
