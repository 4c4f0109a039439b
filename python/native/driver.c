#include "python/native/driver.h"

#include <dlfcn.h>

enum { EVENT_DISABLE_TIMING = 2, POINTER_MEMORY_TYPE = 2, POINTER_DEVICE_ORDINAL = 9, MEMORY_TYPE_HOST = 1 };

/* Each returns a CUresult, which is 0 for success. */
#define EACH_FUNCTION(X)                                                  \
  X(cuCtxGetCurrent, void **)                                             \
  X(cuCtxGetDevice, int *)                                                \
  X(cuCtxPopCurrent_v2, void **)                                          \
  X(cuCtxPushCurrent_v2, void *)                                          \
  X(cuDeviceGetCount, int *)                                              \
  X(cuDevicePrimaryCtxRetain, void **, int)                               \
  X(cuDeviceTotalMem_v2, size_t *, int)                                   \
  X(cuEventCreate, void **, unsigned)                                     \
  X(cuEventDestroy_v2, void *)                                            \
  X(cuEventRecord, void *, StreamHandle)                                  \
  X(cuEventSynchronize, void *)                                           \
  X(cuGetErrorString, int, const char **)                                 \
  X(cuInit, unsigned)                                                     \
  X(cuMemcpyAsync, void *, const void *, size_t, StreamHandle)            \
  X(cuMemsetD8Async, void *, unsigned char, size_t, StreamHandle)         \
  X(cuPointerGetAttributes, unsigned, const int *, void **, const void *) \
  X(cuStreamIsCapturing, StreamHandle, int *)                             \
  X(cuStreamSynchronize, StreamHandle)                                    \
  X(cuStreamWaitEvent, StreamHandle, void *, unsigned)

#define FUNCTION_FIELD(name, ...) int (*name)(__VA_ARGS__);
static struct {
  EACH_FUNCTION(FUNCTION_FIELD)
} driver;

/* What is fixed for a GPU. Each field is zero until it is first needed. */
typedef struct {
  void *primary_context;
  size_t memory_bytes;
} Gpu;

static Gpu *gpus; /* NULL until the driver is open */
static int gpu_count;

static bool check(const char *doing, int result) {
  if (result == 0) return true;
  const char *reason = NULL;
  driver.cuGetErrorString(result, &reason);
  if (reason) REFUSE(RuntimeError, "%s: %s", doing, reason);
  REFUSE(RuntimeError, "%s: error %d", doing, result);
}

#define CUDA(function, ...) check("CUDA failed in " #function, driver.function(__VA_ARGS__))

/* For calls that can block, as any can that queues work. */
#define TRY_WITHOUT_GIL(function, ...)                  \
  do {                                                  \
    int result;                                         \
    WITHOUT_GIL(result = driver.function(__VA_ARGS__)); \
    TRY(check("CUDA failed in " #function, result));    \
  } while (0)

static bool find(void *library, const char *name, void *field) {
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) REFUSE(RuntimeError, "no GPU can be used: %s", dlerror());
  memcpy(field, (const void *)&function, sizeof function);
  return true;
}

static bool open_driver(void) {
  if (gpus) return true;
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name, ...) TRY(find(library, #name, (void *)&driver.name));
  EACH_FUNCTION(FIND)
  TRY(check("no GPU can be used", driver.cuInit(0)) && CUDA(cuDeviceGetCount, &gpu_count));
  gpus = PyMem_Calloc((size_t)gpu_count, sizeof *gpus);
  return gpus || PyErr_NoMemory();
}

static Gpu *gpu_numbered(int number) {
  TRY(open_driver());
  if (number < 0 || number >= gpu_count) {
    REFUSE(ValueError, "there is no cuda:%d: the last GPU is cuda:%d", number, gpu_count - 1);
  }
  return &gpus[number];
}

bool enter_gpu(int number, bool *pushed) {
  Gpu *gpu = gpu_numbered(number);
  void *current;
  *pushed = false;
  TRY(gpu && (gpu->primary_context || CUDA(cuDevicePrimaryCtxRetain, &gpu->primary_context, number)));
  TRY(CUDA(cuCtxGetCurrent, &current));
  if (current == gpu->primary_context) return true;
  TRY(CUDA(cuCtxPushCurrent_v2, gpu->primary_context));
  /* A thread with no context is on GPU 0, and keeps that one's, as under the runtime. CuPy makes sure of a context only
   * once in each thread, and would not notice that it had gone. */
  *pushed = current || number != 0;
  return true;
}

bool leave_gpu(void) {
  void *left;
  return CUDA(cuCtxPopCurrent_v2, &left);
}

static bool current_gpu(int *gpu) {
  void *context;
  *gpu = 0;
  return open_driver() && CUDA(cuCtxGetCurrent, &context) && (!context || CUDA(cuCtxGetDevice, gpu));
}

bool locate_address(const void *address, int *gpu, bool *is_host) {
  static const int asked[] = {POINTER_MEMORY_TYPE, POINTER_DEVICE_ORDINAL};
  unsigned memory_type = 0;
  void *answers[] = {&memory_type, gpu};
  TRY(open_driver() && (!address || CUDA(cuPointerGetAttributes, 2, asked, answers, address)));
  *is_host = memory_type == MEMORY_TYPE_HOST;
  return memory_type || current_gpu(gpu);
}

bool order_streams(StreamHandle first, StreamHandle then) {
  void *event;
  int result;
  TRY(CUDA(cuEventCreate, &event, EVENT_DISABLE_TIMING));
  WITHOUT_GIL({
    result = driver.cuEventRecord(event, first);
    if (result == 0) result = driver.cuStreamWaitEvent(then, event, 0);
    driver.cuEventDestroy_v2(event);
  });
  return check("CUDA failed to order two streams", result);
}

bool wait_for_stream(StreamHandle stream) {
  TRY_WITHOUT_GIL(cuStreamSynchronize, stream);
  return true;
}

bool wait_for_event(void *event) {
  TRY(open_driver());
  TRY_WITHOUT_GIL(cuEventSynchronize, event);
  return true;
}

/* The question fails, harmlessly, for the legacy stream while another is captured. */
bool is_capturing(StreamHandle stream) {
  int status = 0;
  return driver.cuStreamIsCapturing(stream, &status) == 0 && status != 0;
}

bool queue_copy(void *to, const void *from, size_t bytes, StreamHandle stream) {
  if (bytes) TRY_WITHOUT_GIL(cuMemcpyAsync, to, from, bytes, stream);
  return true;
}

bool queue_zeroing(void *data, size_t bytes, StreamHandle stream) {
  if (bytes) TRY_WITHOUT_GIL(cuMemsetD8Async, data, 0, bytes, stream);
  return true;
}

PyObject *py_gpu_count(PyObject *self, PyObject *unused) {
  (void)self, (void)unused;
  return open_driver() ? PyLong_FromLong(gpu_count) : NULL;
}

PyObject *py_current_gpu(PyObject *self, PyObject *unused) {
  (void)self, (void)unused;
  int gpu;
  return current_gpu(&gpu) ? PyLong_FromLong(gpu) : NULL;
}

PyObject *py_gpu_holding(PyObject *self, PyObject *number) {
  (void)self;
  const void *address = PyLong_AsVoidPtr(number);
  int gpu;
  bool is_host;
  return !PyErr_Occurred() && locate_address(address, &gpu, &is_host) ? PyLong_FromLong(gpu) : NULL;
}

PyObject *py_gpu_memory_bytes(PyObject *self, PyObject *arguments) {
  (void)self;
  int number;
  TRY(PyArg_ParseTuple(arguments, "i", &number));
  Gpu *gpu = gpu_numbered(number);
  TRY(gpu && (gpu->memory_bytes || CUDA(cuDeviceTotalMem_v2, &gpu->memory_bytes, number)));
  return PyLong_FromSize_t(gpu->memory_bytes);
}

PyObject *py_wait_for(PyObject *self, PyObject *arguments) {
  (void)self;
  unsigned long long stream;
  int gpu;
  bool pushed;
  TRY(PyArg_ParseTuple(arguments, "iK", &gpu, &stream) && enter_gpu(gpu, &pushed));
  bool waited = wait_for_stream(stream);
  return (!pushed || leave_gpu()) && waited ? none() : NULL;
}
