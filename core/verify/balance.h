/* Weighs two bags of rows against each other by their hashes. Its memory is bounded, and what does
 * not fit goes to files without names. */
#pragma once

#include "core/base/task.h"

#include <stdint.h>

struct weight {
    uint64_t key;
    uint64_t row;
    int64_t count; /* above 0 for the source's, and below for the target's */
    uint32_t size; /* of the row, in bytes */
    bool is_note;  /* no row: it says something about the key, and is passed on as it is */
};

struct balance;

/* `directory` is borrowed. The task, unless NULL, can cancel it. */
struct balance *balance_new(struct task *task, const char *directory);
void balance_free(struct balance *balance);

int balance_add(struct balance *balance, struct weight weight, struct error *error);

/* Calls `take` once for each key that has weights left, with the notes first. Equal rows have been
 * summed up, and are gone if they cancel out. The balance is then only good for freeing. */
typedef int balance_taker(void *data, const struct weight *weights, size_t count,
                          struct error *error);
int balance_settle(struct balance *balance, balance_taker *take, void *data, struct error *error);
