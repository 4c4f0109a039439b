/* Packmin: deterministic atomic argmin, argmax, first, last, top-n and sums. SPDX-License-Identifier: Apache-2.0
 *
 * A word packs a value's order key above its row number, and a cell keeps its n smallest distinct words. That is
 * commutative, associative and idempotent, so a table has the same bytes whatever order the threads ran in.
 *
 *   __global__ void nearest(pkm_word *best, const unsigned *pixel, const float *depth, unsigned count) {
 *     unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
 *     if (i < count) pkm_argmin_f32(&best[pixel[i]], depth[i], i);
 *   }
 *
 * - Clear a table with memset(0xFF). An empty slot decodes to row -1.
 * - Equal values go to the lowest row. -0.0 equals +0.0. NaN is skipped unless PKM_PROPAGATE_NAN is given.
 * - pkm_improve_argmin_f32 and its kin also say whether they changed the slot. A slot may be a uint64_t.
 * - pkm_add_f32 and pkm_add_f64 replace atomicAdd, with an exact sum. Clear their cells with memset(0).
 * - Offers order no other memory: read a table after its writers have finished (a kernel's end, a barrier, a join).
 * - Slots may be in global, shared or host memory, but one GPU or the CPU writes a table, never both at once.
 *
 * It is C11, C++ and CUDA (nvcc, NVRTC or Clang; sm_70 and later), and needs no linking and no flags.
 * Names that begin with pkmi_ or PKMI_, and the way this header is split into files, are internal.
 */
#ifndef PACKMIN_H
#define PACKMIN_H

/* A program written against a release works with every later one. */
#define PKM_VERSION_MAJOR 1
#define PKM_VERSION_MINOR 1
#define PKM_VERSION_PATCH 0
#define PKM_VERSION (PKM_VERSION_MAJOR * 10000 + PKM_VERSION_MINOR * 100 + PKM_VERSION_PATCH)

#include "packmin/detail/offer.h"
#include "packmin/detail/sum.h"
#include "packmin/detail/uint64.h"

#endif
