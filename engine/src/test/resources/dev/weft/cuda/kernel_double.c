/*
 * Modules and launches for driver_double.c, which includes this file. The double knows only Weft's
 * own kernels, and runs their source on the CPU, one thread of the grid after another.
 */
static struct { unsigned x; } gridDim, blockDim, blockIdx, threadIdx;

#include "../../../../../main/resources/dev/weft/internal/device/floats.cu"
#include "../../../../../main/resources/dev/weft/internal/device/fold.cu"

enum { FOLD, SCALE, SUM_SQUARES, KERNELS };
static const char *const kernel_names[] = {"weft_fold", "weft_scale", "weft_sum_squares"};

typedef struct {
  int kernel;
  unsigned blocks, threads;
  void *in, *out;
  u64 stride, length;
  int shares, ranks, type, op;
  double factor;
} grid_launch;

static void run_grid(void *argument) {
  grid_launch *l = argument;
  /* A GPU knows nothing of this thread's floating-point mode. */
  unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80);
  gridDim.x = l->blocks;
  blockDim.x = l->threads;
  for (blockIdx.x = l->blocks; blockIdx.x-- > 0;) {
    for (threadIdx.x = 0; threadIdx.x < l->threads; threadIdx.x++) {
      if (l->kernel == SCALE) weft_scale(l->out, l->length, l->factor);
      else if (l->kernel == SUM_SQUARES) weft_sum_squares(l->in, l->length, l->out);
      else weft_fold(l->in, l->stride, l->out, l->length, l->shares, l->ranks, l->type, l->op);
    }
  }
  __builtin_ia32_ldmxcsr(mode);
  free(l);
}

static int loads_wait;

/* Makes loading a module wait while a stream of the device is held, as a real driver may. */
void double_loads_wait(int on) { LOCK; loads_wait = on; }

/* A module's `bytes` has a bit for each kernel that its PTX defines. */
CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  ENTER_CONTEXT;
  if (loads_wait) await_kernels();
  size_t defined = 0;
  for (int k = 0; k < KERNELS; k++) {
    char entry[64];
    snprintf(entry, sizeof entry, ".entry %s(", kernel_names[k]);
    defined |= (strstr(image, entry) != NULL) << k;
  }
  DEMAND(defined, INVALID_PTX);
  object *module = create(MODULE);
  module->bytes = defined;
  *handle = (CUmodule)module;
  return CUDA_SUCCESS;
}

/* A function's handle is its module's, plus 1, plus its number. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
  ENTER_CONTEXT;
  object *module = find_handle(handle, MODULE);
  DEMAND(module, INVALID_HANDLE);
  int k = 0;
  while (k < KERNELS && strcmp(name, kernel_names[k]) != 0) k++;
  DEMAND(module->bytes >> k & 1, NOT_FOUND);
  *function = (CUfunction)((char *)module + 1 + k);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule handle) {
  ENTER_CONTEXT;
  await_kernels();
  object *module = find_handle(handle, MODULE);
  DEMAND(module, INVALID_HANDLE);
  DEMAND(module->queued == 0, INVALID_VALUE);
  destroy(module);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                        CUstream handle, void **arguments, void **extra) {
  ENTER_CONTEXT;
  grid_launch l = {(int)((uintptr_t)function % 8) - 1, blocks, threads};
  object *module = find_handle((char *)function - 1 - l.kernel, MODULE);
  object *stream = find_handle(handle, STREAM);
  DEMAND(l.kernel >= 0 && module && stream, INVALID_HANDLE);
  DEMAND(blocks > 0 && blocks <= 0x7fffffff && threads > 0 && threads <= 256, INVALID_VALUE);
  DEMAND(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1, INVALID_VALUE);
  DEMAND(shared == 0 && arguments && !extra, INVALID_VALUE);
#define ARGUMENT(i, type) (*(type *)arguments[i])
  u64 in = ARGUMENT(0, u64), out = l.kernel == SCALE ? in : ARGUMENT(2, u64), in_bytes, out_bytes;
  if (l.kernel == FOLD) {
    l.stride = ARGUMENT(1, u64);
    out_bytes = l.length = ARGUMENT(3, u64);
    l.shares = ARGUMENT(4, int);
    l.ranks = ARGUMENT(5, int);
    l.type = ARGUMENT(6, int);
    l.op = ARGUMENT(7, int);
    DEMAND(l.shares > 0, INVALID_VALUE);
    in_bytes = (l.shares - 1) * l.stride + l.length;
    /* Threads run in no order, so a target that overlaps a share in part would be a race. */
    for (u64 share = in, k = 0; k < (u64)l.shares; k++, share += l.stride)
      DEMAND(out == share || out + l.length <= share || share + l.length <= out, INVALID_VALUE);
  } else {
    l.length = ARGUMENT(1, u64);
    l.factor = ARGUMENT(2, double);
    in_bytes = l.length * sizeof(float);
    out_bytes = l.kernel == SCALE ? in_bytes : (u64)blocks * threads * sizeof(double);
    DEMAND(in % sizeof(float) == 0, MISALIGNED_ADDRESS);
  }
  object *from = find_on_gpu(in, in_bytes), *to = find_on_gpu(out, out_bytes);
  DEMAND(from && (from->kind != DEVICE || from->device == CURRENT), ILLEGAL_ADDRESS);
  DEMAND(to && (to->kind != DEVICE || to->device == CURRENT), ILLEGAL_ADDRESS);
  l.in = from->pages + (ADDRESS(in) - from->gpu);
  l.out = to->pages + (ADDRESS(out) - to->gpu);
  enqueue(stream, (step){.run = run_grid, .argument = memcpy(malloc(sizeof l), &l, sizeof l),
                         .uses = {from, to, module}});
  return CUDA_SUCCESS;
}
