/* What a mount's copy of a shared channel remembers of the store, in the channel's directory. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A place in the store from which a new copy can be made. */
struct base {
    uint64_t position;
    uint64_t offset; /* of the next event */
};

struct membership {
    uint64_t id; /* the log's on all mounts; 0 if the channel is not shared */
    bool is_released;
    uint64_t position; /* the copy has all that comes before, and perhaps more */
    char *terms;       /* the store's as of there */
    char *agreed;      /* those that this mount has last run with */
    GArray *bases;     /* struct base, oldest first; empty until the store is known to have one */
};

/* Clear it also after a failure. */
int membership_load(struct membership *membership, const char *directory, struct error *error);
int membership_save(const struct membership *membership, const char *directory,
                    struct error *error);
void membership_clear(struct membership *membership);

typedef struct membership membership_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(membership_t, membership_clear)

/* Forgets all that it has read. */
void membership_rewind(struct membership *membership);
void membership_add_base(struct membership *membership, struct base base);
/* Forgets the bases that a log which starts at `offset` can do without. Returns the position of
 * the first that is left, or 0. */
uint64_t membership_pass_bases(struct membership *membership, uint64_t offset);
