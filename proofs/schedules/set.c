/* A hash set with linear probing, in which the model checker keeps the states that it has seen. */
#include "proofs/schedules/set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void give_up(const char *reason) {
  (void)fprintf(stderr, "the checker gave up: %s\n", reason);
  abort();
}

static void *zeroed(size_t count, size_t bytes) {
  void *block = calloc(count, bytes);
  if (!block) give_up("out of memory");
  return block;
}

static uint32_t hash(const char *key, size_t bytes) {
  uint64_t sum = 0;
  for (size_t at = 0; at + sizeof sum <= bytes; at += sizeof sum) {
    uint64_t piece;
    memcpy(&piece, key + at, sizeof piece);
    sum = (sum ^ piece) * 0x9E3779B97F4A7C15ULL;
    sum ^= sum >> 32;
  }
  return (uint32_t)sum;
}

/* A bucket holds a record's number plus one, or zero. */
static uint32_t *bucket_for(const set *records, const void *key) {
  for (uint32_t at = hash(key, records->key_bytes);; at++) {
    uint32_t *bucket = &records->buckets[at & (records->bucket_count - 1)];
    if (!*bucket || memcmp(set_at(records, *bucket - 1), key, records->key_bytes) == 0) return bucket;
  }
}

static void grow(set *records) {
  free(records->buckets);
  records->bucket_count = records->bucket_count ? 4 * records->bucket_count : 1024;
  records->buckets = zeroed(records->bucket_count, sizeof *records->buckets);
  for (uint32_t i = 0; i < records->count; i++) *bucket_for(records, set_at(records, i)) = i + 1;
}

uint32_t set_add(set *records, const void *record) {
  if (!records->records) records->records = zeroed(records->capacity, records->record_bytes);
  if (records->count >= records->bucket_count / 2) grow(records);
  uint32_t *bucket = bucket_for(records, record);
  if (!*bucket) {
    if (records->count == records->capacity) give_up("too many states");
    memcpy(set_at(records, records->count), record, records->record_bytes);
    *bucket = ++records->count;
  }
  return *bucket - 1;
}

void set_clear(set *records) { records->count = records->bucket_count = 0; }
