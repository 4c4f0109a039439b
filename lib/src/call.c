#include "lib/src/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pkmi_explain(const pkmi_call *call, const char *format, ...) {
  if (!call->error) return;
  *call->error = (pkm_error){.row_count = 0};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(call->error->message, sizeof call->error->message, format, arguments);
  va_end(arguments);
}

pkm_status pkmi_report(const pkmi_call *call, pkmi_strays strays) {
  if (strays.count == 0) return PKM_OK;
  pkmi_explain(call,
               "the index or category is out of range in %llu row%s, first in row %llu; the other rows were applied",
               strays.count, strays.count == 1 ? "" : "s", ~strays.inverted_row);
  if (call->error) {
    call->error->lowest_row = ~strays.inverted_row;
    call->error->row_count = strays.count;
  }
  return PKM_OUT_OF_RANGE;
}

pkm_status pkmi_take_struct(const pkmi_call *call, const char *name, const void *given, size_t first_size, void *copy,
                            size_t size) {
  const size_t implausible = 4096;
  if (!given) return PKMI_REFUSE(call, "%s is NULL", name);
  if ((uintptr_t)given % sizeof(size_t)) return PKMI_REFUSE(call, "%s is misaligned", name);
  size_t given_size = *(const size_t *)given;
  if (given_size < first_size || given_size > implausible) {
    return PKMI_REFUSE(call, "%s.size is %zu: set it to the struct's sizeof", name, given_size);
  }
  for (size_t i = size; i < given_size; i++) {
    if (((const char *)given)[i]) return PKMI_REFUSE(call, "%s sets a field that this release does not have", name);
  }
  memset(copy, 0, size);
  memcpy(copy, given, given_size < size ? given_size : size);
  return PKM_OK;
}

pkm_status pkmi_take_array(pkmi_call *call, const char *name, const void *data, uint64_t count, size_t item_bytes) {
  if (count == 0 || item_bytes == 0) return PKM_OK;
  if (count > PTRDIFF_MAX / item_bytes) {
    return PKMI_REFUSE(call, "the size of %s overflows: %llu items of %zu bytes", name, (pkmi_u64)count, item_bytes);
  }
  if (!data) return PKMI_REFUSE(call, "%s is NULL", name);
  if ((uintptr_t)data % item_bytes) return PKMI_REFUSE(call, "%s is not aligned to %zu bytes", name, item_bytes);
  call->arrays[call->array_count].name = name;
  call->arrays[call->array_count++].data = data;
  return PKM_OK;
}

pkm_status pkmi_begin(pkmi_call *call, const pkm_context *context, pkm_error *error) {
  *call = (pkmi_call){.error = error};
  if (error) *error = (pkm_error){.row_count = 0};
  if (!context) return PKM_OK;
  PKMI_TRY(pkmi_take_struct(call, "context", context, PKMI_THROUGH(pkm_context, threads), &call->context,
                            sizeof call->context));
  if ((unsigned)context->device > PKM_CUDA) {
    return PKMI_REFUSE(call, "context.device is %d, which is not a pkm_device", (int)context->device);
  }
  if ((unsigned)context->strategy > PKM_STRATEGY_LOCK) {
    return PKMI_REFUSE(call, "context.strategy is %d, which is not a pkm_strategy", (int)context->strategy);
  }
  return PKM_OK;
}

pkm_status pkmi_open(pkmi_call *call) {
  call->backend = call->context.device == PKM_CUDA ? &pkmi_cuda : &pkmi_cpu;
  return call->backend->open(call);
}
