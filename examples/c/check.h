/* The examples' whole error policy: say why, and stop. */
#pragma once

#include <gpucore/gpucore.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(gpucore_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", gpucore_error_message(error));
  gpucore_error_release(error);
  exit(1);
}

/* NVIDIA's libraries need real hardware. Test runners take the status 77 to mean "skipped". */
static inline int32_t count_gpus_or_skip(void) {
  int32_t count;
  gpucore_device_info first = {sizeof first};
  check(gpucore_device_count(&count));
  if (count > 0) check(gpucore_device_get_info(0, &first));
  if (count > 0 && !first.is_cpu) return count;
  fprintf(stderr, "This example needs a GPU.\n");
  exit(77);
}
