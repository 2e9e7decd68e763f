/* The header that a publishing applier puts on every record. It tells a reader what the value does
 * not, and each record's stands by itself, so retention may remove any of the earlier ones.
 *
 *     <stream> <number> <end> <run> <trail> [<schema>]
 *
 * Order. A stream is one applier's position on the cluster. Its committed records in one topic are
 * numbered from 1 without gaps, across the partitions, in the order in which they were published.
 * A reader that merges the partitions by number therefore sees truncates, resets and changes of key
 * in their place, and knows if a record is lost. A missing number may be late by a moment, since a
 * commit reaches the partitions one by one. Several streams may share a topic.
 *
 * Transactions. `end` is on the last record that a source transaction has in this topic, and on the
 * last of a table's copy. A transaction or a copy that outlasts a transaction of Kafka's may have
 * more than one, and a copy that is interrupted may have none: it then begins again with a `reset`.
 * A record of another `trx` ends a transaction too. The value's own `last` is about all topics
 * together.
 *
 * Repeats. After `restart` at an earlier place, changes come again with new numbers. `run` is new
 * for another log, whenever the applier's rules change, and when it passes over a transaction. So a
 * value whose `offset` lies between two that a reader has had of the same run, with no record lost
 * between them, is a repeat.
 *
 * Copies. A `reset` and the `snapshot` rows after it have a null `offset` and `trx`, and are never
 * repeats. They stand in for a gap, which is published only if no copy makes up for it.
 *
 * Rings. `trail` is the places that the change has been, its source included, for `event.trail`.
 *
 * Schemas. With `format = json`, `schema` is the base64 of the `encoded` schema that the value was
 * rendered from, after the applier's rules, with the source's dialect and types. */
#pragma once

#include "core/base/bytes.h"

#define STAMP_HEADER "cdcfs"

struct stamp {
    uint64_t stream;
    uint64_t number;
    bool is_end;
    uint64_t run;
    struct slice trail;
    struct slice schema; /* base64, or empty */
};

void stamp_put(const struct stamp *stamp, GString *out);

/* False if the text is no stamp. The slices point into it. */
bool stamp_parse(struct slice text, struct stamp *stamp);
