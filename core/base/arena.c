#include "core/base/arena.h"

enum {
    CHUNK_SIZE = 64 << 10,
    ALIGNMENT = 8
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = (MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    arena->size += size;
    if (size > CHUNK_SIZE / 4) {
        arena->chunks = g_slist_prepend(arena->chunks, g_malloc(size));
        return arena->chunks->data;
    }
    if (size > arena->room) {
        arena->next = g_malloc(CHUNK_SIZE);
        arena->room = CHUNK_SIZE;
        arena->chunks = g_slist_prepend(arena->chunks, arena->next);
    }
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

struct slice arena_copy(struct arena *arena, struct slice bytes)
{
    return (struct slice){memcpy(arena_allocate(arena, bytes.length), bytes.data, bytes.length),
                          bytes.length};
}

void arena_empty(struct arena *arena)
{
    if (arena->next == NULL || arena->chunks->next != NULL)
        arena_clear(arena);
    else
        *arena = (struct arena){arena->chunks, arena->chunks->data, CHUNK_SIZE, 0};
}

void arena_clear(struct arena *arena)
{
    g_slist_free_full(arena->chunks, g_free);
    *arena = (struct arena){0};
}
