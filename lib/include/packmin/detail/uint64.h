/* Lets a uint64_t pointer stand for narrow slots. On Linux that is unsigned long, and pkm_word is unsigned long long.
 *
 * A call of each function goes through a macro of its name, to a form that takes either. The function itself is not
 * overloaded, so C++ can still pass it to a template.
 */
#ifndef PACKMIN_UINT64_H
#define PACKMIN_UINT64_H

#include "offer.h"

#ifdef __cplusplus
extern "C++" {

/* The second overload is a template, so that nullptr and objects that convert to a pointer choose the first. */
template <class Slot, class Wanted, class Result>
struct pkmi_if_uint64 {};
template <class Wanted, class Result>
struct pkmi_if_uint64<unsigned long, Wanted, Result> {
  typedef Result type;
};
template <class Result>
struct pkmi_if_uint64<const unsigned long, const pkm_word, Result> {
  typedef Result type;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): they are types and lists */
#define PKMI_LIST(...) __VA_ARGS__
#define PKMI_OVERLOAD(Result, name, Word, parameters, arguments)                                                 \
  PKMI_INLINE Result pkmi_any_##name(Word *at PKMI_LIST parameters) { return name(at PKMI_LIST arguments); }     \
  template <class Slot>                                                                                          \
  PKMI_INLINE typename pkmi_if_uint64<Slot, Word, Result>::type pkmi_any_##name(Slot *at PKMI_LIST parameters) { \
    return name((Word *)at PKMI_LIST arguments);                                                                 \
  }
#define PKMI_OVERLOAD_ONE_LINER(Result, name, Value) \
  PKMI_OVERLOAD(Result, name, pkm_word, (, Value value, pkmi_u32 row), (, value, row))
/* NOLINTEND(bugprone-macro-parentheses) */

PKMI_OVERLOAD(pkm_word, pkm_load, const pkm_word, (), ())
PKMI_OVERLOAD(pkm_word, pkm_fetch_offer, pkm_word, (, pkm_word word), (, word))
PKMI_OVERLOAD(void, pkm_offer, pkm_word, (, pkm_word word), (, word))
PKMI_OVERLOAD(void, pkm_offer_cas, pkm_word, (, pkm_word word), (, word))
PKMI_OVERLOAD(void, pkm_offer_warp, pkm_word, (, pkm_word word), (, word))
PKMI_OVERLOAD(void, pkm_offer_n, pkm_word, (, unsigned n, pkm_word word), (, n, word))
PKMI_OVERLOAD(pkm_outcome, pkm_try_offer_n, pkm_word, (, unsigned n, pkm_lock *lock, pkm_word word, unsigned max_spins),
              (, n, lock, word, max_spins))
PKMI_OVERLOAD_ONE_LINER(void, pkm_argmin_f32, float)
PKMI_OVERLOAD_ONE_LINER(void, pkm_argmax_f32, float)
PKMI_OVERLOAD_ONE_LINER(void, pkm_argmin_i32, int)
PKMI_OVERLOAD_ONE_LINER(void, pkm_argmax_i32, int)
PKMI_OVERLOAD_ONE_LINER(void, pkm_argmin_u32, unsigned)
PKMI_OVERLOAD_ONE_LINER(void, pkm_argmax_u32, unsigned)
PKMI_OVERLOAD_ONE_LINER(int, pkm_improve_argmin_f32, float)
PKMI_OVERLOAD_ONE_LINER(int, pkm_improve_argmax_f32, float)
PKMI_OVERLOAD_ONE_LINER(int, pkm_improve_argmin_i32, int)
PKMI_OVERLOAD_ONE_LINER(int, pkm_improve_argmax_i32, int)
PKMI_OVERLOAD_ONE_LINER(int, pkm_improve_argmin_u32, unsigned)
PKMI_OVERLOAD_ONE_LINER(int, pkm_improve_argmax_u32, unsigned)
}

#define PKMI_CALL(name, ...) pkmi_any_##name(__VA_ARGS__)
#define pkm_load(...) pkmi_any_pkm_load(__VA_ARGS__)

#else

#define PKMI_CALL(name, at, ...) name(_Generic((at), unsigned long *: (pkm_word *)(at), default: (at)), __VA_ARGS__)
#define pkm_load(at) \
  pkm_load(          \
      _Generic((at), unsigned long *: (const void *)(at), const unsigned long *: (const void *)(at), default: (at)))

#endif

#define pkm_fetch_offer(...) PKMI_CALL(pkm_fetch_offer, __VA_ARGS__)
#define pkm_offer(...) PKMI_CALL(pkm_offer, __VA_ARGS__)
#define pkm_offer_cas(...) PKMI_CALL(pkm_offer_cas, __VA_ARGS__)
#define pkm_offer_warp(...) PKMI_CALL(pkm_offer_warp, __VA_ARGS__)
#define pkm_offer_n(...) PKMI_CALL(pkm_offer_n, __VA_ARGS__)
#define pkm_try_offer_n(...) PKMI_CALL(pkm_try_offer_n, __VA_ARGS__)
#define pkm_argmin_f32(...) PKMI_CALL(pkm_argmin_f32, __VA_ARGS__)
#define pkm_argmax_f32(...) PKMI_CALL(pkm_argmax_f32, __VA_ARGS__)
#define pkm_argmin_i32(...) PKMI_CALL(pkm_argmin_i32, __VA_ARGS__)
#define pkm_argmax_i32(...) PKMI_CALL(pkm_argmax_i32, __VA_ARGS__)
#define pkm_argmin_u32(...) PKMI_CALL(pkm_argmin_u32, __VA_ARGS__)
#define pkm_argmax_u32(...) PKMI_CALL(pkm_argmax_u32, __VA_ARGS__)
#define pkm_improve_argmin_f32(...) PKMI_CALL(pkm_improve_argmin_f32, __VA_ARGS__)
#define pkm_improve_argmax_f32(...) PKMI_CALL(pkm_improve_argmax_f32, __VA_ARGS__)
#define pkm_improve_argmin_i32(...) PKMI_CALL(pkm_improve_argmin_i32, __VA_ARGS__)
#define pkm_improve_argmax_i32(...) PKMI_CALL(pkm_improve_argmax_i32, __VA_ARGS__)
#define pkm_improve_argmin_u32(...) PKMI_CALL(pkm_improve_argmin_u32, __VA_ARGS__)
#define pkm_improve_argmax_u32(...) PKMI_CALL(pkm_improve_argmax_u32, __VA_ARGS__)

#endif
