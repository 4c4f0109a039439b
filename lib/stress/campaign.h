/* Runs a campaign: a whole stress test, from its options and cases to its exit status. */
#ifndef LIB_STRESS_CAMPAIGN_H
#define LIB_STRESS_CAMPAIGN_H

#include "lib/stress/options.h"
#include "lib/stress/watchdog.h"

/* The order in which rounds visit one family's cases and patterns. With C cases and P patterns, every C small rounds
 * visit each case once, and every C x P visit each pair once. Bulk rounds take turns among the cases that can afford
 * them. */
typedef struct {
  uint32_t case_count, bulk_count, pattern_count;
  const stress_case *cases[MOST_CASES];
  const stress_case *bulk[2 * MOST_CASES];
  const stress_pattern *patterns[SUM_PATTERN_COUNT];
} stress_order;

enum { SELECTIONS, SUMS, FAMILY_COUNT };

/* The two families take turns, but each numbers its own rounds. So a seed gives the selections the same rounds whether
 * or not sums run beside them. */
typedef struct {
  const stress_options *options;
  uint32_t case_count; /* in both */
  stress_order orders[FAMILY_COUNT];
} stress_schedule;

/* Keeps the cases and patterns that the options select, less the GPU's cases if `why_no_gpu` gives a reason. Returns
 * 0, having said why, if that leaves nothing. */
int stress_make_schedule(const stress_options *options, const stress_case *cases, size_t count,
                         const char *(*why_no_gpu)(void), stress_schedule *schedule);

/* The round that runs at a turn. With one family, or in a replay, the turn is the round's number. */
stress_round stress_round_at(const stress_schedule *schedule, uint64_t turn);

/* The turns that --rounds allows, or 0 for any number. Where both families run, it counts the selections' rounds. */
uint64_t stress_turn_limit(const stress_schedule *schedule);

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
