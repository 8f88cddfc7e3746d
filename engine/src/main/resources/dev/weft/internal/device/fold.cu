/*
 * Folds the ranks' shares of a reduction in rank order, by the rules of docs/numerics.md.
 *
 * scripts/generate-kernels makes fold.ptx from this file. The file is also plain C and uses no
 * intrinsic, so the tests run the same arithmetic on the CPU. A thread takes 16 bytes at a time.
 */
#ifdef __CUDACC__
#define KERNEL extern "C" __global__ __launch_bounds__(256)
#define INLINE static __device__ __forceinline__
#define OUTLINE extern "C" __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define KEEP_LOOP _Pragma("unroll 1")
#else
#define KERNEL static
#define INLINE static
#define OUTLINE static
#define UNROLL
#define KEEP_LOOP
#endif

typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long long u64;

/* The types have the codes of TypeDescriptor, and the operators those of FoldKernel. */
enum { BOOL = 1, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, COMPLEX64, E4M3, E5M2 };
enum { SUM, PROD, MIN, MAX, AVG, BAND, BOR, BXOR };
enum { CHUNK = 16 };

typedef struct __attribute__((aligned(CHUNK))) {
  u32 word[CHUNK / 4];
} chunk;

/* The chunks at one offset of all shares. AVG divides by `ranks`. */
typedef struct {
  const u8 *first;
  u64 stride;
  int shares, ranks, bytes;
} column;

/* A floating-point type of at most 32 bits. */
typedef struct {
  int bytes, fraction_bits, has_infinity;
  u32 nan;
} format;

INLINE u32 bits_of(float value) { union { float f; u32 u; } v; v.f = value; return v.u; }
INLINE float float_of(u32 bits) { union { float f; u32 u; } v; v.u = bits; return v.f; }
INLINE u64 wide_bits_of(double value) { union { double f; u64 u; } v; v.f = value; return v.u; }
INLINE double double_of(u64 bits) { union { double f; u64 u; } v; v.u = bits; return v.f; }

INLINE u64 lane(chunk c, int size, int i) {
  if (size == 8) return c.word[2 * i] | (u64)c.word[2 * i + 1] << 32;
  return c.word[i * size / 4] >> (i * size % 4 * 8) & 0xffffffffu >> (32 - 8 * size);
}

/* The lane must still be zero. */
INLINE void fill_lane(chunk *c, int size, int i, u64 bits) {
  if (size == 8) {
    c->word[2 * i] = (u32)bits;
    c->word[2 * i + 1] = (u32)(bits >> 32);
  } else {
    c->word[i * size / 4] |= ((u32)bits & 0xffffffffu >> (32 - 8 * size)) << (i * size % 4 * 8);
  }
}

/* A GPU faults on an access that is not aligned to its size, and a buffer may start anywhere. */
OUTLINE chunk load_in_parts(const u8 *from, int bytes) {
  chunk c = {{0}};
  if (((u64)from | bytes) % 4 == 0) {
    UNROLL for (int i = 0; i < CHUNK / 4; i++)
      if (4 * i < bytes) c.word[i] = ((const u32 *)from)[i];
  } else {
    UNROLL for (int i = 0; i < CHUNK; i++)
      if (i < bytes) fill_lane(&c, 1, i, from[i]);
  }
  return c;
}

INLINE chunk load(column in, int share) {
  const u8 *from = in.first + share * in.stride;
  if (((u64)from | in.bytes) % CHUNK == 0) return *(const chunk *)from;
  return load_in_parts(from, in.bytes);
}

INLINE void store(u8 *to, int bytes, chunk c) {
  if (((u64)to | bytes) % CHUNK == 0) {
    *(chunk *)to = c;
  } else if (((u64)to | bytes) % 4 == 0) {
    UNROLL for (int i = 0; i < CHUNK / 4; i++)
      if (4 * i < bytes) ((u32 *)to)[i] = c.word[i];
  } else {
    UNROLL for (int i = 0; i < CHUNK; i++)
      if (i < bytes) to[i] = (u8)lane(c, 1, i);
  }
}

/* Turns each nonzero byte into 1. */
INLINE u32 truths(u32 bytes) {
  return (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) >> 7 & 0x01010101;
}

INLINE chunk fold_bits(column in, int op, int is_bool) {
  u32 start = op == BAND ? ~0u : 0;
  chunk total = {{start, start, start, start}};
  KEEP_LOOP for (int share = 0; share < in.shares; share++) {
    chunk next = load(in, share);
    UNROLL for (int i = 0; i < CHUNK / 4; i++) {
      u32 x = total.word[i], y = is_bool ? truths(next.word[i]) : next.word[i];
      total.word[i] = op == BAND ? x & y : op == BOR ? x | y : x ^ y;
    }
  }
  return total;
}

INLINE chunk fold_integers(column in, int op, int size, int is_signed) {
  /* With these bits flipped, the value that wins MIN or MAX is the greater one without a sign. */
  u64 top = 1ull << (8 * size - 1);
  u64 flip = (is_signed ? top : 0) ^ (op == MIN ? top | (top - 1) : 0);
  chunk total = {{0}};
  KEEP_LOOP for (int share = 0; share < in.shares; share++) {
    chunk next = load(in, share), both = {{0}};
    UNROLL for (int i = 0; i < CHUNK / size; i++) {
      u64 x = lane(total, size, i), y = lane(next, size, i);
      u64 winner = (x ^ flip) > (y ^ flip) ? x : y;
      fill_lane(&both, size, i, op == SUM ? x + y : op == PROD ? x * y : winner);
    }
    total = share == 0 ? next : both;
  }
  return total;
}

INLINE int bias_of(format f) { return (1 << (8 * f.bytes - f.fraction_bits - 2)) - 1; }
INLINE u32 sign_of(format f) { return 1u << (8 * f.bytes - 1); }
INLINE u32 largest_of(format f) {
  return sign_of(f) - 1 - (f.has_infinity ? 1u << f.fraction_bits : 1);
}

INLINE float widen(format f, u32 bits) {
  int dropped = 23 - f.fraction_bits;
  if (bias_of(f) == 127) return float_of(bits << dropped);
  u32 size = bits & (sign_of(f) - 1);
  /* The product is exact, also for subnormal numbers, and corrects the exponent's bias. */
  u32 wide = bits_of(float_of(size << dropped) * float_of((u32)(254 - bias_of(f)) << 23));
  if (size > largest_of(f))
    wide = f.has_infinity && size == largest_of(f) + 1 ? 0x7f800000 : 0x7fc00000;
  return float_of(wide | (bits & sign_of(f)) << (32 - 8 * f.bytes));
}

/* Rounds to nearest even. */
INLINE u32 narrow(format f, float value) {
  int dropped = 23 - f.fraction_bits;
  u32 size = bits_of(value) & 0x7fffffff, rebias = (u32)(127 - bias_of(f)) << 23;
  if (size > 0x7f800000) return f.nan;
  if (dropped == 0) return bits_of(value);
  u32 steps = (size - rebias + (1u << dropped >> 1) - 1 + (size >> dropped & 1)) >> dropped;
  if (rebias != 0 && size < rebias + (1 << 23)) {
    /* The last place of this float is the least subnormal number, so adding to it rounds. */
    u32 rounder = rebias + ((u32)(1 + dropped) << 23);
    steps = bits_of(float_of(size) + float_of(rounder)) - rounder;
  }
  if (steps > largest_of(f)) {
    if (!f.has_infinity) return f.nan;
    steps = largest_of(f) + 1;
  }
  return steps | (bits_of(value) >> 31) * sign_of(f);
}

/* MIN or MAX. NaN wins, and equal values differ at most in the sign of a zero. */
INLINE float extreme(int op, float x, float y) {
  if (x == y) return float_of(op == MIN ? bits_of(x) | bits_of(y) : bits_of(x) & bits_of(y));
  return x != x || (op == MIN ? x < y : x > y) ? x : y;
}

INLINE double wide_extreme(int op, double x, double y) {
  u64 a = wide_bits_of(x), b = wide_bits_of(y);
  if (x == y) return double_of(op == MIN ? a | b : a & b);
  return x != x || (op == MIN ? x < y : x > y) ? x : y;
}

/* The value that changes no other. For a sum that is -0, because +0 + -0 is +0. */
INLINE float neutral(int op) {
  if (op == MIN || op == MAX) return float_of(op == MIN ? 0x7f800000 : 0xff800000);
  return op == PROD ? 1.0f : -0.0f;
}

INLINE chunk fold_floats(column in, int op, int size, int fraction, int has_infinity, u32 nan) {
  format f = {size, fraction, has_infinity, nan};
  float total[CHUNK];
  UNROLL for (int i = 0; i < CHUNK / size; i++) total[i] = neutral(op);
  KEEP_LOOP for (int share = 0; share < in.shares; share++) {
    chunk next = load(in, share);
    float y[CHUNK];
    UNROLL for (int i = 0; i < CHUNK / size; i++) y[i] = widen(f, (u32)lane(next, size, i));
    if (op == SUM || op == AVG) {
      UNROLL for (int i = 0; i < CHUNK / size; i++) total[i] += y[i];
    } else if (op == PROD) {
      UNROLL for (int i = 0; i < CHUNK / size; i++) total[i] *= y[i];
    } else {
      UNROLL for (int i = 0; i < CHUNK / size; i++) total[i] = extreme(op, total[i], y[i]);
    }
  }
  if (op == AVG) {
    UNROLL for (int i = 0; i < CHUNK / size; i++) total[i] /= (float)in.ranks;
  }
  chunk result = {{0}};
  UNROLL for (int i = 0; i < CHUNK / size; i++) fill_lane(&result, size, i, narrow(f, total[i]));
  return result;
}

INLINE chunk fold_doubles(column in, int op) {
  double total[2] = {neutral(op), neutral(op)};
  KEEP_LOOP for (int share = 0; share < in.shares; share++) {
    chunk next = load(in, share);
    UNROLL for (int i = 0; i < 2; i++) {
      double x = total[i], y = double_of(lane(next, 8, i));
      total[i] = op == SUM || op == AVG ? x + y : op == PROD ? x * y : wide_extreme(op, x, y);
    }
  }
  chunk result = {{0}};
  UNROLL for (int i = 0; i < 2; i++) {
    double x = op == AVG ? total[i] / in.ranks : total[i];
    fill_lane(&result, 8, i, x != x ? 0x7ff8000000000000ull : wide_bits_of(x));
  }
  return result;
}

INLINE chunk fold_column(column in, int type, int op) {
  if (type == BOOL && op < BAND) op = op == SUM || op == MAX ? BOR : BAND;
  if (op >= BAND) return fold_bits(in, op, type == BOOL);
  switch (type) {
    case I8: case U8: return fold_integers(in, op, 1, type == I8);
    case I16: case U16: return fold_integers(in, op, 2, type == I16);
    case I32: case U32: return fold_integers(in, op, 4, type == I32);
    case I64: case U64: return fold_integers(in, op, 8, type == I64);
    case E4M3: return fold_floats(in, op, 1, 3, 0, 0x7f);
    case E5M2: return fold_floats(in, op, 1, 2, 1, 0x7f);
    case F16: return fold_floats(in, op, 2, 10, 1, 0x7e00);
    case BF16: return fold_floats(in, op, 2, 7, 1, 0x7fc0);
    case F32: case COMPLEX64: return fold_floats(in, op, 4, 23, 1, 0x7fc00000);
    default: return fold_doubles(in, op);
  }
}

/*
 * Share r lies at first + r * stride, and has `bytes` bytes. A thread reads all its shares before
 * it writes, so `out` may be any one of them.
 */
KERNEL void weft_fold(const u8 *first, u64 stride, u8 *out, u64 bytes, int shares, int ranks,
                      int type, int op) {
  u64 at = ((u64)blockIdx.x * blockDim.x + threadIdx.x) * CHUNK;
  for (; at < bytes; at += (u64)gridDim.x * blockDim.x * CHUNK) {
    int length = bytes - at < CHUNK ? (int)(bytes - at) : CHUNK;
    column in = {first + at, stride, shares, ranks, length};
    store(out + at, length, fold_column(in, type, op));
  }
}
