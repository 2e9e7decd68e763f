/* The recorders are linked into the daemon and the unit tests, and save what the parsers read there
 * as the fuzzers' seeds, in $FUZZ_SEEDS/NAME. */
#pragma once

#include "core/base/bytes.h"
#include "tests/fuzz/input.h"

enum {
    USUAL_SEED = 1 << 10
};

/* A thread's next seed for one fuzzer. */
struct seed {
    const char *fuzzer;
    GString *parts;
    GString *context; /* the part that a seed must start with, for its others to make sense */
    unsigned count;
};

#define SEED(name) static _Thread_local struct seed seed = {.fuzzer = (name)}

void seed_add(struct seed *seed, struct slice part);
void seed_set_context(struct seed *seed, struct slice part);
/* Its parts stay for the next seed, unless they are longer than `most_kept`. */
void seed_save(struct seed *seed, unsigned variant, size_t most_kept);
