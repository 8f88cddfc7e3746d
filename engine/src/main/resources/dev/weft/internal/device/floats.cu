/*
 * The arithmetic that a trainer needs on its gradients. It is made and tested as fold.cu is.
 */
#ifdef __CUDACC__
#define FLOATS_KERNEL extern "C" __global__ __launch_bounds__(256)
#else
#define FLOATS_KERNEL static
#endif

#define THIS_THREAD ((long long)blockIdx.x * blockDim.x + threadIdx.x)
#define ALL_THREADS ((long long)gridDim.x * blockDim.x)

FLOATS_KERNEL void weft_scale(float *values, long long count, double factor) {
  for (long long i = THIS_THREAD; i < count; i += ALL_THREADS) values[i] = (float)(values[i] * factor);
}

/* Each thread leaves a sum of its own. Atomic additions would come in another order in each run. */
FLOATS_KERNEL void weft_sum_squares(const float *values, long long count, double *sums) {
  double sum = 0;
  for (long long i = THIS_THREAD; i < count; i += ALL_THREADS) sum += (double)values[i] * values[i];
  sums[THIS_THREAD] = sum;
}
