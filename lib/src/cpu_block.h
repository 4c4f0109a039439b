/* Reads a block of rows as cells and words, on the CPU. */
#ifndef LIB_SRC_CPU_BLOCK_H
#define LIB_SRC_CPU_BLOCK_H

#include "kernels/job.h"

enum { PKMI_BLOCK = 512 }; /* a block's arrays stay in L1 */

/* The cells of rows first .. first + count - 1, or PKMI_NO_CELL. It counts the rows out of range. */
void pkmi_read_cells(const pkmi_job *job, uint64_t first, unsigned count, pkmi_u64 *cells);

/* Their words for one feature, as halves. `lo` is written only for a wide table. */
void pkmi_read_words(const pkmi_job *job, uint64_t first, unsigned count, unsigned feature, pkmi_u64 *hi, pkmi_u64 *lo);

#endif
