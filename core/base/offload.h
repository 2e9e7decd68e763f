/* Short jobs that would hold up the loop thread, such as rendering or a sync, on a small pool. */
#pragma once

/* Calls `run` on a pool thread, and then `done`, unless that is NULL, on the loop. */
void offload(void (*run)(void *data), void (*done)(void *data), void *data);

/* Whether a job has yet to get its `done`. */
int offload_is_busy(void);
