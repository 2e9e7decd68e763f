/* Many small allocations that are freed together. Start with one that is all zeros. */
#pragma once

#include "core/base/bytes.h"

struct arena {
    GSList *chunks;
    char *next;
    size_t room;
    size_t size; /* of all that was allocated */
};

/* Aligned for pointers and 64-bit numbers. */
void *arena_allocate(struct arena *arena, size_t size);
/* The copy's data is never NULL. */
struct slice arena_copy(struct arena *arena, struct slice bytes);
/* Frees all but one chunk, which serves again. */
void arena_empty(struct arena *arena);
void arena_clear(struct arena *arena);
