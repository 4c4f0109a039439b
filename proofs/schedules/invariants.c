/* Checks each write, each return and each final state of a schedule against what the header promises. */
#include "proofs/schedules/invariants.h"

#include <packmin.h>
#include <stddef.h>

static unsigned slot_span(const race *racers) { return racers->calls[0].wide ? 2 : 1; }

static int takes_lock(const call *job) { return job->kind == TRY_OFFER_N || job->kind == RETRY_OFFER_N; }

bits128 empty_word(unsigned wide) { return wide ? ~(bits128)0 : UINT64_MAX; }

static uint8_t owners_of(const race *racers, bits128 word) {
  uint8_t owners = 0;
  for (unsigned t = 0; t < racers->threads; t++) {
    if (racers->calls[t].kind != READ && racers->calls[t].word == word) owners |= (uint8_t)(1U << t);
  }
  return owners;
}

static bits128 word_of(const race *racers, uint8_t owners) {
  return owners ? racers->calls[__builtin_ctz(owners)].word : empty_word(racers->calls[0].wide);
}

const char *check_address(const race *racers, const step *request) {
  int inside = request->location < racers->calls[0].n * slot_span(racers);
  return inside || request->location == LOCK ? NULL : "an access is outside the cell";
}

static const char *check_lock(history *past, unsigned location, uint8_t self, int held) {
  if (past->holders[location] & ~self) return "a lock did not exclude";
  past->holders[location] = held ? self : 0;
  return NULL;
}

/* The least word that a look at this slot could act on. While its lock bit is held, the new upper half may be visible
 * before the lower half is written, so the lower half counts as zero. */
static bits128 least_possible(const race *racers, const history *past, const memory *now, unsigned slot) {
  unsigned first = slot * slot_span(racers);
  return past->holders[first] ? latest_value(now, first + 1, 1) << 64 : latest_value(now, first, slot_span(racers));
}

static const char *check_slot(const race *racers, history *past, const memory *now, unsigned slot, bits128 word) {
  uint8_t owners = owners_of(racers, word);
  if (word > word_of(racers, past->owners[slot])) return "a slot rose";
  if (word != word_of(racers, owners)) return "a slot holds a word that nobody offered";
  if (slot > 0 && word < least_possible(racers, past, now, slot - 1)) return "a slot fell below the one before it";
  past->owners[slot] = owners;
  if (slot == 0) past->stored |= owners;
  return NULL;
}

/* A fall has one writer, so it is reported exactly once if that call reports it, and no call reports what it did not
 * do. */
static const char *note_fall(const race *racers, history *past, unsigned thread, bits128 word) {
  if (racers->calls[thread].kind != FETCH_OFFER || word >= word_of(racers, past->owners[0])) return NULL;
  if (past->lowered >> thread & 1) return "one call made two falls";
  past->lowered |= (uint8_t)(1U << thread);
  past->displaced[thread] = past->owners[0];
  return NULL;
}

static const char *check_fetched(const race *racers, history *past, unsigned thread, bits128 previous) {
  int lowered = past->lowered >> thread & 1;
  if (racers->calls[thread].word < previous && !lowered) return "a call reported a fall that it did not make";
  if (lowered && previous != word_of(racers, past->displaced[thread])) return "a fall was not reported with its word";
  past->lowered &= (uint8_t)~(1U << thread);
  past->displaced[thread] = 0;
  return NULL;
}

const char *check_write(const race *racers, history *past, const memory *now, unsigned thread, const step *request) {
  uint8_t self = (uint8_t)(1U << thread);
  if (request->location == LOCK) {
    past->changed_lock |= self;
    return check_lock(past, LOCK, self, request->operand != UINT32_MAX);
  }
  past->changed_cell |= self;
  if (takes_lock(&racers->calls[thread]) && past->holders[LOCK] != self) return "a slot was written without its lock";

  unsigned span = slot_span(racers);
  unsigned slot = request->location / span;
  unsigned first = slot * span;
  bits128 word = latest_value(now, first, span);
  if (request->span < span) {
    int held = !(word & 1);
    if (request->location != first && past->holders[first] != self) return "a slot was written without its lock";
    const char *fault = check_lock(past, first, self, held);
    if (fault || held) return fault;
  }
  const char *fault = note_fall(racers, past, thread, word);
  return fault ? fault : check_slot(racers, past, now, slot, word);
}

const char *check_return(const race *racers, history *past, unsigned thread, bits128 result) {
  const call *job = &racers->calls[thread];
  uint8_t self = (uint8_t)(1U << thread);
  for (unsigned i = 0; i < LOCATIONS; i++) {
    if (past->holders[i] & self) return "a call returned with a lock held";
  }
  if ((job->kind == READ || job->kind == FETCH_OFFER) &&
      result != word_of(racers, owners_of(racers, result) & past->stored)) {
    return "a load gave a word that the slot never held";
  }
  if (takes_lock(job)) {
    if (result == PKM_BUSY && ((past->changed_cell | past->changed_lock) & self)) return "PKM_BUSY changed something";
    if ((result == PKM_KEPT) != !!(past->changed_cell & self)) return "PKM_KEPT does not tell who changed the cell";
    if (result == PKM_BUSY) past->busy |= self;
  }
  /* Cleared, so that schedules which differ only in these bits reach the same state. */
  past->changed_cell &= (uint8_t)~self;
  past->changed_lock &= (uint8_t)~self;
  return job->kind == FETCH_OFFER ? check_fetched(racers, past, thread, result) : NULL;
}

/* Compares the cell with a selection sort of the words whose calls were not busy. No word is zero. */
const char *check_end(const race *racers, const history *past, const memory *now) {
  bits128 before = 0;
  for (unsigned slot = 0; slot < racers->calls[0].n; slot++) {
    bits128 least = empty_word(racers->calls[0].wide);
    for (unsigned t = 0; t < racers->threads; t++) {
      const call *job = &racers->calls[t];
      if (job->kind != READ && !(past->busy >> t & 1) && job->word > before && job->word < least) least = job->word;
    }
    if (latest_value(now, slot * slot_span(racers), slot_span(racers)) != least)
      return "the cell is not the n smallest words";
    before = least;
  }
  return NULL;
}
