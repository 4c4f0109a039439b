/* Runs a thread's compiled code up to an atomic step. It cannot be resumed from a copy, so each stop is reached by
 * running the call from its start on a zeroed stack, with the answers that first led there. */
#include "proofs/schedules/thread.h"

#include <string.h>
#include <ucontext.h>

#include "proofs/schedules/set.h"

enum { STACK_BYTES = 1 << 16, LIVE_BYTES = 512, MOST_STEPS = 1000 };

typedef struct {
  call job;
  step next;
  char stack[LIVE_BYTES];
  call_fn *code;
  /* Not in the key: how it was first reached. */
  stop_id before;
  unsigned depth;
  bits128 answer;
} stop;

typedef struct {
  bits128 answer;
  uint64_t from;
  uint64_t to; /* not in the key */
} edge;

static set stops = {.key_bytes = offsetof(stop, before), .record_bytes = sizeof(stop), .capacity = 1 << 20};
static set edges = {.key_bytes = offsetof(edge, to), .record_bytes = sizeof(edge), .capacity = 1 << 22};

_Alignas(16) unsigned long long thread_cell[LOCATIONS];
step thread_request;

static _Alignas(16) char stack[STACK_BYTES];
static ucontext_t scheduler, blank;
static bits128 answers[MOST_STEPS];
static unsigned answered;
static stop reached;

static __attribute__((noinline)) void stop_here(const char *live) {
  size_t bytes = (size_t)(stack + STACK_BYTES - live);
  if (bytes > LIVE_BYTES) give_up("a thread's stack is too deep");
  reached.next = thread_request;
  memcpy(reached.stack, live, bytes);
  setcontext(&scheduler);
}

static __attribute__((noinline)) bits128 next_answer(void) {
  if (answered == reached.depth) stop_here(__builtin_frame_address(0));
  return answers[answered++];
}

bits128 thread_yield(void) {
  /* Pushes every register that survives a call, so that the stack is the thread's whole state. */
  __builtin_unwind_init();
  bits128 answer = next_answer();
  __asm__ volatile("" ::: "memory"); /* a tail call would pop them first */
  return answer;
}

static void thread_main(void) {
  thread_request = (step){.operand = reached.code(&reached.job), .kind = RETURN};
  stop_here(stack + STACK_BYTES);
}

static stop_id replay(void) {
  /* Every replay begins with the same registers. */
  if (!blank.uc_stack.ss_sp) {
    getcontext(&blank);
    blank.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  }
  memset(stack + STACK_BYTES - LIVE_BYTES, 0, LIVE_BYTES);
  answered = 0;
  makecontext(&blank, thread_main, 0);
  swapcontext(&scheduler, &blank);
  return set_add(&stops, &reached);
}

stop_id thread_start(call_fn *code, const call *job) {
  reached = (stop){.job = *job, .code = code};
  return replay();
}

const step *thread_step(stop_id at) { return &((const stop *)set_at(&stops, at))->next; }

stop_id thread_after(stop_id at, bits128 answer) {
  uint32_t known = edges.count;
  edge *transition = set_at(&edges, set_add(&edges, &(edge){.answer = answer, .from = at}));
  if (edges.count == known) return (stop_id)transition->to;

  const stop *from = set_at(&stops, at);
  if (from->depth == MOST_STEPS) give_up("a thread's states never repeat");
  reached = (stop){.job = from->job, .code = from->code, .answer = answer, .before = at, .depth = from->depth + 1};
  for (const stop *on = &reached; on->depth > 0; on = set_at(&stops, on->before)) answers[on->depth - 1] = on->answer;
  transition->to = replay();
  return (stop_id)transition->to;
}
