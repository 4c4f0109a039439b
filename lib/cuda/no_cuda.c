/* The CUDA executor of a library built with no CUDA Toolkit: it never opens. */
#include "lib/core/call.h"

static pkm_status refuse(const pkmi_call *call) {
  return PKMI_FAIL(call, PKM_NO_CUDA, "context.device is PKM_CUDA, but this libpackmin was built without CUDA");
}

const pkmi_executor pkmi_cuda = {.open = refuse};
