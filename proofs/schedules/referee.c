#include "proofs/schedules/referee.h"

#include <packmin.h>
#include <stddef.h>

static unsigned slot_span(const race *all) { return all->calls[0].wide ? 2 : 1; }

static int takes_lock(const call *job) { return job->form == TRY_OFFER_N || job->form == RETRY_OFFER_N; }

datum empty_word(unsigned wide) { return wide ? ~(datum)0 : UINT64_MAX; }

static uint8_t owners_of(const race *all, datum word) {
  uint8_t owners = 0;
  for (unsigned t = 0; t < all->threads; t++) {
    if (all->calls[t].form != READ && all->calls[t].word == word) owners |= (uint8_t)(1U << t);
  }
  return owners;
}

static datum word_of(const race *all, uint8_t owners) {
  return owners ? all->calls[__builtin_ctz(owners)].word : empty_word(all->calls[0].wide);
}

const char *judge_address(const race *all, const step *request) {
  int inside = request->location < all->calls[0].n * slot_span(all);
  return inside || request->location == LOCK ? NULL : "an access is outside the cell";
}

static const char *judge_lock(record *past, unsigned location, uint8_t self, int held) {
  if (past->holders[location] & ~self) return "a lock did not exclude";
  past->holders[location] = held ? self : 0;
  return NULL;
}

/* While a lock bit is held, a look already acts on the new upper half, and the lower half is yet to come. */
static datum least_possible(const race *all, const record *past, const memory *now, unsigned slot) {
  unsigned first = slot * slot_span(all);
  return past->holders[first] ? latest_value(now, first + 1, 1) << 64 : latest_value(now, first, slot_span(all));
}

static const char *judge_slot(const race *all, record *past, const memory *now, unsigned slot, datum word) {
  uint8_t owners = owners_of(all, word);
  if (word > word_of(all, past->owners[slot])) return "a slot rose";
  if (word != word_of(all, owners)) return "a slot holds a word that nobody offered";
  if (slot > 0 && word < least_possible(all, past, now, slot - 1)) return "a slot fell below the one before it";
  past->owners[slot] = owners;
  if (slot == 0) past->stored |= owners;
  return NULL;
}

const char *judge_write(const race *all, record *past, const memory *now, unsigned thread, const step *request) {
  uint8_t self = (uint8_t)(1U << thread);
  if (request->location == LOCK) {
    past->changed_lock |= self;
    return judge_lock(past, LOCK, self, request->operand != UINT32_MAX);
  }
  past->changed_cell |= self;
  if (takes_lock(&all->calls[thread]) && past->holders[LOCK] != self) return "a slot was written without its lock";

  unsigned span = slot_span(all);
  unsigned slot = request->location / span;
  unsigned first = slot * span;
  datum word = latest_value(now, first, span);
  if (request->span < span) {
    int held = !(word & 1);
    if (request->location != first && past->holders[first] != self) return "a slot was written without its lock";
    const char *fault = judge_lock(past, first, self, held);
    if (fault || held) return fault;
  }
  return judge_slot(all, past, now, slot, word);
}

const char *judge_return(const race *all, record *past, unsigned thread, datum result) {
  const call *job = &all->calls[thread];
  uint8_t self = (uint8_t)(1U << thread);
  for (unsigned i = 0; i < LOCATIONS; i++) {
    if (past->holders[i] & self) return "a call returned with a lock held";
  }
  if (job->form == READ && result != word_of(all, owners_of(all, result) & past->stored)) {
    return "a load gave a word that the slot never held";
  }
  if (takes_lock(job)) {
    if (result == PKM_BUSY && ((past->changed_cell | past->changed_lock) & self)) return "PKM_BUSY changed something";
    if ((result == PKM_KEPT) != !!(past->changed_cell & self)) return "PKM_KEPT does not tell who changed the cell";
    if (result == PKM_BUSY) past->busy |= self;
  }
  /* Forgetting lets runs that differ only in this meet again. */
  past->changed_cell &= (uint8_t)~self;
  past->changed_lock &= (uint8_t)~self;
  return NULL;
}

/* A selection sort of the words that were handed over. No word is zero. */
const char *judge_end(const race *all, const record *past, const memory *now) {
  datum before = 0;
  for (unsigned slot = 0; slot < all->calls[0].n; slot++) {
    datum least = empty_word(all->calls[0].wide);
    for (unsigned t = 0; t < all->threads; t++) {
      const call *job = &all->calls[t];
      if (job->form != READ && !(past->busy >> t & 1) && job->word > before && job->word < least) least = job->word;
    }
    if (latest_value(now, slot * slot_span(all), slot_span(all)) != least)
      return "the cell is not the n smallest words";
    before = least;
  }
  return NULL;
}
