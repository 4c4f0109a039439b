/* A GPU's plan to draw lines for one reducer. kernels/lines/draw.cuh runs it. */
#ifndef LIB_CORE_DRAWING_H
#define LIB_CORE_DRAWING_H

#include "lib/core/sweep.h"

typedef enum { PKMI_COUNT_LINES, PKMI_SUM_LINES, PKMI_SELECT_LINES } pkmi_line_kernel;

enum {
  PKMI_STRIP_SEGMENTS = 4,                         /* consecutive in one line, which a thread takes in each step */
  PKMI_STEP_SHIFT = 10,                            /* a block's step has a strip for each of its threads */
  PKMI_LINE_QUEUE_BYTES = PKMI_SWEEP_THREADS * 16, /* of a selection, before its window */
};

typedef struct {
  unsigned blocks, shared_bytes, shared_limit;
  unsigned strip_shift; /* a step has 2^strip_shift strips of each of its lines */
  int is_across;        /* a warp's lanes take adjacent lines, and not adjacent strips */
  int is_by_vertex;     /* the next step has other lines at the same vertices, and not the same lines further on */
  /* A window is a rectangle of the canvas that a block keeps in shared memory, at 32 bits for each cell. */
  unsigned window_pixels;
  int needs_every_stroke;           /* of a round: new bounds cull too little to repay a window that holds only some */
  unsigned tile_width, tile_height; /* of windows that tile the canvas */
  pkmi_u64 tiles;                   /* 0 if there are no windows */
} pkmi_drawing;

#endif
