/* The kernels' launchers. Each only queues work on the stream. */
#ifndef KERNELS_LAUNCH_H
#define KERNELS_LAUNCH_H

#include <cuda_runtime_api.h>

#include "kernels/map.h"
#include "kernels/shapes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One thread for each value. It serves any job. */
cudaError_t pkmi_launch_direct(const pkmi_job *job, cudaStream_t stream);

/* One phase of a sweep to the table, or to each block's own. */
cudaError_t pkmi_launch_sweep(const pkmi_job *job, const pkmi_sweep *sweep, cudaStream_t stream);

/* Takes the sample that opens or shuts the gate. */
cudaError_t pkmi_launch_sample(const pkmi_job *job, const pkmi_gate *gate, cudaStream_t stream);

/* The two halves of a phase that goes through buckets. */
cudaError_t pkmi_launch_deal(const pkmi_job *job, const pkmi_sweep *sweep, cudaStream_t stream);
cudaError_t pkmi_launch_collect(const pkmi_job *job, const pkmi_sweep *sweep, cudaStream_t stream);

/* Fills the grouping's list. */
cudaError_t pkmi_launch_grouping(const pkmi_job *job, const pkmi_grouping *grouping, cudaStream_t stream);

cudaError_t pkmi_launch_features(const pkmi_job *job, const pkmi_grouping *grouping, cudaStream_t stream);

/* Rebuilds the sieve from the table as it stands. */
cudaError_t pkmi_launch_sieve(const pkm_table *table, const pkmi_sweep *sweep, cudaStream_t stream);

cudaError_t pkmi_launch_map(const pkmi_map *map, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
