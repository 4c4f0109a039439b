/* What the compiler and the hardware offer. NVRTC has no standard headers, so the integer types are our own. */
#ifndef PACKMIN_TARGET_H
#define PACKMIN_TARGET_H

typedef unsigned int pkmi_u32;
typedef unsigned long long pkmi_u64;

#if defined(__CUDACC_RTC__)
/* Not static: pasted before a kernel, each unused function would draw a warning. */
#define PKMI_INLINE __device__ __forceinline__
#elif !defined(__CUDA_ARCH__) && !defined(__OPTIMIZE__)
/* Nothing folds here, so inlining would show GCC a wide access to a narrow slot, in code that never runs. */
#ifdef __CUDACC__
#define PKMI_INLINE static inline __host__ __device__ __attribute__((unused))
#else
#define PKMI_INLINE static inline __attribute__((unused))
#endif
#elif defined(__CUDACC__)
#define PKMI_INLINE static __host__ __device__ __forceinline__
#else
/* Always inlined, so that a constant `mode` or `op` folds away and leaves only the code that the caller needs. */
#define PKMI_INLINE static inline __attribute__((always_inline, unused))
#endif

#define PKMI_DEVICE __device__ __forceinline__

#ifdef __cplusplus
#define PKMI_ALIGN_16 alignas(16)
#else
#define PKMI_ALIGN_16 _Alignas(16)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "Packmin needs sm_70 or later: its locks rely on independent thread scheduling"
#elif !defined(__CUDA_ARCH__) && !defined(__x86_64__) && !defined(__AARCH64EL__)
#error "Packmin runs on NVIDIA GPUs, x86-64 and little-endian aarch64"
#endif

/* How 128-bit slots are reached. The proofs choose one themselves, to check each on any machine. */
#define PKMI_WIDE_WHOLE 1    /* 128-bit loads, stores and CAS */
#define PKMI_WIDE_CAS_ONLY 2 /* 128-bit CAS, but loads in halves */
#define PKMI_WIDE_LOCK_BIT 3 /* 64-bit atomics alone, and a lock in the word's lowest bit */

/* PTX has 128-bit atomics from CUDA 12.3. Clang writes the older of its own PTX and the toolkit's. */
#if defined(__CUDACC_VER_MAJOR__)
#define PKMI_PTX_HAS_128_BITS (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203)
#elif defined(__clang__) && defined(CUDA_VERSION)
#define PKMI_PTX_HAS_128_BITS (__clang_major__ >= 18 && CUDA_VERSION >= 12030)
#else
#define PKMI_PTX_HAS_128_BITS 0
#endif

#ifndef PKMI_WIDE_ACCESS
#if !defined(__CUDA_ARCH__)
#define PKMI_WIDE_ACCESS PKMI_WIDE_CAS_ONLY
#elif __CUDA_ARCH__ >= 900 && PKMI_PTX_HAS_128_BITS
#define PKMI_WIDE_ACCESS PKMI_WIDE_WHOLE
#else
#define PKMI_WIDE_ACCESS PKMI_WIDE_LOCK_BIT
#endif
#endif

#ifndef PKMI_HAS_NATIVE_MIN
#ifdef __CUDA_ARCH__
#define PKMI_HAS_NATIVE_MIN 1
#else
#define PKMI_HAS_NATIVE_MIN 0
#endif
#endif

#endif
