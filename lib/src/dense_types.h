/* Types are data, but an inner loop must know its type. */
#ifndef LIB_SRC_DENSE_TYPES_H
#define LIB_SRC_DENSE_TYPES_H

/* Calls an inline function with `type` as a constant first argument. */
#define PKMI_WITH_TYPE(type, function, ...)                \
  switch (type) {                                          \
    case PKM_F16: function(PKM_F16, __VA_ARGS__); break;   \
    case PKM_BF16: function(PKM_BF16, __VA_ARGS__); break; \
    case PKM_F32: function(PKM_F32, __VA_ARGS__); break;   \
    case PKM_F64: function(PKM_F64, __VA_ARGS__); break;   \
    case PKM_I8: function(PKM_I8, __VA_ARGS__); break;     \
    case PKM_I16: function(PKM_I16, __VA_ARGS__); break;   \
    case PKM_I32: function(PKM_I32, __VA_ARGS__); break;   \
    case PKM_I64: function(PKM_I64, __VA_ARGS__); break;   \
    case PKM_U8: function(PKM_U8, __VA_ARGS__); break;     \
    case PKM_U16: function(PKM_U16, __VA_ARGS__); break;   \
    case PKM_U32: function(PKM_U32, __VA_ARGS__); break;   \
    case PKM_U64: function(PKM_U64, __VA_ARGS__); break;   \
    default: function(PKM_TIME64, __VA_ARGS__); break;     \
  }

#endif
