/* Loads the library at argv[1], leaves work and a callback queued, and closes it. Then does it again. */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpucore/gpucore.h"

static void* library;

#define CALL(name, ...) check(#name, ((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__))

static void check(const char* name, const gpucore_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s failed\n", name);
  exit(1);
}

static void wait_for_the_close(void* semaphores, const gpucore_error* error) {
  check("the callback", error);
  sem_wait((sem_t*)semaphores);
  sem_post((sem_t*)semaphores + 1);
}

int main(int argc, char** argv) {
  enum { kSize = 32 << 20 };
  static char data[kSize];
  static sem_t semaphores[2];
  sem_init(&semaphores[0], 0, 0);
  sem_init(&semaphores[1], 0, 0);
  for (int round = 0; round < 2; ++round) {
    gpucore_context context;
    gpucore_stream stream;
    gpucore_buffer buffer;
    library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library == NULL) return 2;
    CALL(gpucore_context_open, GPUCORE_DEFAULT_DEVICE, &context);
    CALL(gpucore_stream_create, context, NULL, &stream);
    CALL(gpucore_stream_allocate, stream, kSize, NULL, &buffer);
    CALL(gpucore_stream_upload, stream, buffer, 0, data, kSize, NULL);
    CALL(gpucore_stream_add_callback, stream, wait_for_the_close, semaphores);
    CALL(gpucore_stream_synchronize, stream, NULL);
    if (dlclose(library) != 0) return 3;
    /* The callback now returns into the library that was closed. */
    sem_post(&semaphores[0]);
    sem_wait(&semaphores[1]);
  }
  return 0;
}
