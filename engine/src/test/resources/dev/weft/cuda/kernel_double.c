/*
 * Modules and launches for driver_double.c, which includes this file. The double accepts only the
 * PTX of fold.cu, and runs that kernel's source on the CPU, one thread of the grid after another.
 */
static struct { unsigned x; } gridDim, blockDim, blockIdx, threadIdx;

#include "../../../../../main/resources/dev/weft/internal/device/fold.cu"

typedef struct {
  unsigned blocks, threads;
  u8 *first, *out;
  u64 stride, bytes;
  int shares, ranks, type, op;
} fold_launch;

static void run_fold(void *argument) {
  fold_launch *l = argument;
  /* A GPU knows nothing of this thread's floating-point mode. */
  unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80);
  gridDim.x = l->blocks;
  blockDim.x = l->threads;
  for (blockIdx.x = l->blocks; blockIdx.x-- > 0;)
    for (threadIdx.x = 0; threadIdx.x < l->threads; threadIdx.x++)
      weft_fold(l->first, l->stride, l->out, l->bytes, l->shares, l->ranks, l->type, l->op);
  __builtin_ia32_ldmxcsr(mode);
  free(l);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER_CONTEXT;
  DEMAND(strstr(image, ".entry weft_fold("), INVALID_PTX);
  *module = (CUmodule)create(MODULE);
  return CUDA_SUCCESS;
}

/* A function's handle is not its module's. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER_CONTEXT;
  DEMAND(find_handle(module, MODULE), INVALID_HANDLE);
  DEMAND(strcmp(name, "weft_fold") == 0, NOT_FOUND);
  *function = (CUfunction)((char *)module + 1);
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
  object *module = find_handle((char *)function - 1, MODULE), *stream = find_handle(handle, STREAM);
  DEMAND(module && stream, INVALID_HANDLE);
  DEMAND(blocks > 0 && blocks <= 0x7fffffff && threads > 0 && threads <= 256, INVALID_VALUE);
  DEMAND(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1, INVALID_VALUE);
  DEMAND(shared == 0 && arguments && !extra, INVALID_VALUE);
#define ARGUMENT(i, type) (*(type *)arguments[i])
  u64 first = ARGUMENT(0, u64), out = ARGUMENT(2, u64);
  fold_launch l = {blocks, threads, .stride = ARGUMENT(1, u64), .bytes = ARGUMENT(3, u64),
                   .shares = ARGUMENT(4, int), .ranks = ARGUMENT(5, int), .type = ARGUMENT(6, int),
                   .op = ARGUMENT(7, int)};
  DEMAND(l.shares > 0, INVALID_VALUE);
  object *from = find_on_gpu(first, (l.shares - 1) * l.stride + l.bytes);
  object *to = find_on_gpu(out, l.bytes);
  DEMAND(from && (from->kind != DEVICE || from->device == CURRENT), ILLEGAL_ADDRESS);
  DEMAND(to && (to->kind != DEVICE || to->device == CURRENT), ILLEGAL_ADDRESS);
  /* Threads run in no order, so a target that overlaps a share in part would be a race. */
  for (u64 share = first, k = 0; k < (u64)l.shares; k++, share += l.stride)
    DEMAND(out == share || out + l.bytes <= share || share + l.bytes <= out, INVALID_VALUE);
  l.first = (u8 *)from->pages + (ADDRESS(first) - from->gpu);
  l.out = (u8 *)to->pages + (ADDRESS(out) - to->gpu);
  enqueue(stream, (step){.run = run_fold, .argument = memcpy(malloc(sizeof l), &l, sizeof l),
                         .uses = {from, to, module}});
  return CUDA_SUCCESS;
}
