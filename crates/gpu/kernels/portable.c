// The words that differ between OpenCL C 1.2 and CUDA. Every other file is written in what the two have in common.
//
// Neither compiler may fuse a product with a sum by itself. The kernels fuse with `multiply_add`, and only there, so
// two kernels that state the same operations give the same bits.

#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF

#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define ROOMY_KERNEL(threads) KERNEL(threads)
#define INLINE static inline __attribute__((always_inline))
// Where a pointer points.
#define GLOBAL __global
#define SHARED __local
// Declares an array that the threads of a block share.
#define SHARED_ARRAY __local

#define THREAD ((int)get_local_id(0))
#define BLOCK ((int)get_group_id(0))
#define BLOCKS ((int)get_num_groups(0))
// Both wait for the block's threads. The second also orders their accesses to global memory.
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// The driver defines HAS_FMA if the device has the instruction. Without it, `fma` is emulated and very slow.
#ifdef HAS_FMA
#define multiply_add(a, b, c) fma(a, b, c)
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif

#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
INLINE float4 multiply_add4(float4 a, float b, float4 c) { return multiply_add(a, (float4)(b), c); }
// The high 32 bits of a product.
INLINE uint high_product(uint a, uint b) { return mul_hi(a, b); }
INLINE float exponential(float x) { return exp(x); }
INLINE float logarithm(float x) { return log(x); }
INLINE float quotient(float a, float b) { return a / b; }

#else

// This allows a thread 128 registers or more. Left to itself, the assembler spills some in order to fit more blocks.
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 512 / (threads))
// This allows 168.
#define ROOMY_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 384 / (threads))
#define INLINE __device__ __forceinline__
#define GLOBAL
#define SHARED
#define SHARED_ARRAY __shared__

#define THREAD ((int)threadIdx.x)
#define BLOCK ((int)blockIdx.x)
#define BLOCKS ((int)gridDim.x)
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()

typedef unsigned int uint;

INLINE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
INLINE float4 multiply_add4(float4 a, float b, float4 c) {
    return make_float4(fmaf(a.x, b, c.x), fmaf(a.y, b, c.y), fmaf(a.z, b, c.z), fmaf(a.w, b, c.w));
}
INLINE uint high_product(uint a, uint b) { return __umulhi(a, b); }
// These three are the GPU's own approximations, which are good to a few units in the last place.
INLINE float exponential(float x) { return __expf(x); }
INLINE float logarithm(float x) { return __logf(x); }
INLINE float quotient(float a, float b) { return __fdividef(a, b); }

#endif
