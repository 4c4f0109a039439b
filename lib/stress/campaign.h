/* The loop over rounds and runs. */
#ifndef LIB_STRESS_CAMPAIGN_H
#define LIB_STRESS_CAMPAIGN_H

#include "lib/stress/options.h"
#include "lib/stress/watchdog.h"

/* Up to the first mismatch, and with it. */
typedef struct {
  uint64_t rounds, runs, offers;
  uint64_t contended, contended_by_library;
  uint64_t busy[3]; /* with max_spins of 0, 1 and more */
  uint32_t cases;   /* that have had a round */
  double seconds;
} stress_tally;

/* Each returns an exit status. */
int stress_campaign(const stress_options *options, const stress_case *cases, size_t count, stress_tally *tally);
int stress_command(const stress_case *cases, size_t count, int argc, char **argv);

/* Makes the case of a user's subject. Returns NULL, or what is wrong with the subject. */
const char *stress_case_of(const pkm_stress_subject *subject, stress_case *tested);

#endif
