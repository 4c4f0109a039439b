#include "tests/support/plans.h"

#include "lib/plan/plan.h"
#include "tests/support/memory.h"

int pretended_l2_bytes = 50 << 20;
unsigned pretended_parts;

static pkmi_gpu_plan last_plan;

void real_planner(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan) __asm__("__real_pkmi_plan_for_gpu");
void watch_planner(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan) __asm__("__wrap_pkmi_plan_for_gpu");

void watch_planner(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan) {
  real_planner(job, &(pkmi_gpu){gpu->multiprocessors, gpu->shared_bytes, pretended_l2_bytes}, plan);
  for (pkmi_phase *phase = plan->phases; pretended_parts && phase < plan->phases + plan->phase_count; phase++) {
    if (phase->kernels & (PKMI_PARTITION | PKMI_FEATURES))
      phase->length = (phase->end - phase->begin) / pretended_parts + 1;
  }
  last_plan = *plan;
}

unsigned kernels_run(const void *workspace) {
  const pkmi_scratch *scratch = workspace;
  const pkmi_sample *sample = NULL;
  unsigned kernels = 0;
  for (const pkmi_phase *phase = last_plan.phases; phase < last_plan.phases + last_plan.phase_count; phase++) {
    if (!sample || !pkmi_is_shut(&phase->gate, sample)) kernels |= phase->kernels;
    if (phase->kernels & PKMI_SAMPLE) sample = download(ON_GPU, &scratch->sample, sizeof *sample);
  }
  last_plan.phase_count = 0;
  return kernels;
}
