/* One public call: its checked context, the arrays that it will touch, and the back end that runs it. */
#ifndef LIB_SRC_CALL_H
#define LIB_SRC_CALL_H

#include "kernels/dense/job.h"
#include "kernels/map.h"

#define PKMI_TRY(expression)           \
  do {                                 \
    pkm_status tried = (expression);   \
    if (tried != PKM_OK) return tried; \
  } while (0)

enum { PKMI_MOST_ARRAYS = 12 };

typedef struct pkmi_backend pkmi_backend;

typedef struct {
  pkm_context context;
  pkm_error *error;
  const pkmi_backend *backend; /* set by pkmi_open */
  struct {
    const char *name;
    const void *data;
  } arrays[PKMI_MOST_ARRAYS];
  unsigned array_count;
} pkmi_call;

/* A back end is given only arguments that have been checked, and never empty work. */
struct pkmi_backend {
  /* Checks that the device is there, and that the call's arrays are on it. */
  pkm_status (*open)(const pkmi_call *call);
  pkm_status (*set_ones)(const pkmi_call *call, void *data, size_t bytes);
  pkm_status (*reduce)(const pkmi_call *call, pkmi_job *job);
  pkm_status (*map)(const pkmi_call *call, const pkmi_map *map);
  pkm_status (*dense)(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape);
  pkm_status (*finish)(const pkmi_call *call);
};

extern const pkmi_backend pkmi_cpu;
extern const pkmi_backend pkmi_cuda;

pkm_status pkmi_begin(pkmi_call *call, const pkm_context *context, pkm_error *error);

/* Ends the checks. Nothing is written before this. */
pkm_status pkmi_open(pkmi_call *call);

__attribute__((format(printf, 2, 3))) void pkmi_explain(const pkmi_call *call, const char *format, ...);

/* Writes the caller's message, and evaluates to `status`. */
#define PKMI_FAIL(call, status, ...) (pkmi_explain(call, __VA_ARGS__), status)
#define PKMI_REFUSE(call, ...) PKMI_FAIL(call, PKM_BAD_ARGUMENT, __VA_ARGS__)

/* PKM_OUT_OF_RANGE, explained, if any row strayed. */
pkm_status pkmi_report(const pkmi_call *call, pkmi_strays strays);

/* Copies a caller's growable struct, which was at least `first_size` bytes in the first release. */
pkm_status pkmi_take_struct(const pkmi_call *call, const char *name, const void *given, size_t first_size, void *copy,
                            size_t size);

/* Checks an array of `count` items that are aligned to `item_bytes`, and notes it for pkmi_open. */
pkm_status pkmi_take_array(pkmi_call *call, const char *name, const void *data, uint64_t count, size_t item_bytes);

/* The bytes of a struct up to and including one of its fields. */
#define PKMI_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

#endif
