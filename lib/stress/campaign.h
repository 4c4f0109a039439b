/* Runs a campaign: a whole stress test, from its options and cases to its exit status. */
#ifndef LIB_STRESS_CAMPAIGN_H
#define LIB_STRESS_CAMPAIGN_H

#include "lib/stress/options.h"
#include "lib/stress/watchdog.h"

/* Counts over the trials so far, including one that failed. */
typedef struct {
  uint64_t rounds, trials, offers;
  uint64_t contended, contended_by_library;
  uint64_t busy[3]; /* with max_spins of 0, 1 and more */
  uint32_t cases;   /* that have had a round */
  double seconds;
} stress_totals;

/* Each returns an exit status. stress_command parses the flags, and then calls stress_campaign. */
int stress_campaign(const stress_options *options, const stress_case *cases, size_t count, stress_totals *totals);
int stress_command(const stress_case *cases, size_t count, int argc, char **argv);

/* Makes the case of a user's subject. Returns NULL, or what is wrong with the subject. */
const char *stress_case_of(const pkm_stress_subject *subject, stress_case *tested);

#endif
