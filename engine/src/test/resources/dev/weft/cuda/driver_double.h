/* What the double of the CUDA driver offers to doubles of the libraries that are built on it. */
#include <cuda.h>

/* The device of the thread's current context, or -1. */
int double_current_device(void);

/* Adds to the counts of live objects and of breaches. A kernel must not call it. */
void double_count(int objects, int breaches);

/* Keeps memory from being freed, and finds its bytes. Returns NULL if the device cannot reach it. */
void *double_hold_memory(int device, const void *pointer, size_t bytes, char **pages);

/* Only a kernel may call it. */
void double_release_memory(void *held);

/*
 * Queues a kernel, which is polled under the driver's lock until it returns nonzero. Returns 0 if
 * the device has no such stream.
 */
int double_launch(int device, CUstream stream, int (*poll)(void *), void *argument);

void double_drain(int device, CUstream stream);
