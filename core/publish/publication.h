/* What the worker of an applier to topics keeps, beside that which every worker has. All that it
 * knows of the target is read again after a failure, so nothing here is ever undone. */
#pragma once

#include "core/apply/delivery.h"
#include "core/engine/publisher.h"
#include "core/format/encoder.h"
#include "core/publish/stamp.h"

#define TAG_HEADER "tag"
#define TAG_COLUMN_HEADER "tag_column"
#define REPLACE_HEADER "replace"
#define CASCADE_HEADER "cascade"
#define PARENTS_HEADER "parents"

/* The share of its time limit after which a transaction is committed although it is not whole. */
#define TIME_TO_SPLIT 0.5

/* A topic, and what is on its way there. */
struct outlet_topic {
    char *name;
    struct topic *topic; /* NULL until it is needed */
    bool is_shared;      /* between tables */
    uint64_t count;      /* of the stream's records in it */
    uint64_t noted_count;
    GHashTable *tenants; /* see tenants.h; NULL until it is needed */

    /* Its latest record waits until it is known whether that ends a transaction. */
    bool holds;
    struct message held; /* without its stamp */
    struct stamp held_stamp;
    GString *held_bytes;
    bool is_listed; /* in `holding` */
};

/* A table's way to its topic. */
struct route {
    struct applied_table *table;
    struct outlet_topic *outlet;
    bool has_published;  /* rows, so consumers may have some */
    bool is_provisional; /* it is noted as pending until the copy aside has landed */

    /* For the source's schema that has this fingerprint. */
    uint64_t fingerprint;
    struct schema *shown;
    bool
        is_reshaped; /* by rules, so that the source's DDL would not fit, and might tell too much */
    struct slice schema_text; /* for stamps */
    struct slice parents;     /* for that header; without data until it is known */
};

/* A source transaction of which only a part has been committed. */
struct part {
    uint64_t next_offset; /* 0 if there is none */
    unsigned position_hash;
};

enum spread {
    SPREAD_BY_KEY,
    SPREAD_BY_TABLE,
    SPREAD_NOT,
};

struct publication {
    struct worker *worker;
    const struct publisher_ops *ops;
    struct publisher *publisher;
    struct encoder *encoder;
    enum spread spread;
    bool has_row_keys; /* a record's key is its row's, so that a later one replaces it */
    bool shares_topics;

    uint64_t stream;
    uint64_t leaps; /* how often it has passed over transactions, or got other rules */
    bool has_leapt; /* since the latest commit */
    struct part part;
    bool may_lag;        /* the latest commit had records, which consumers may not see yet */
    GHashTable *outlets; /* name -> struct outlet_topic */
    GHashTable *claims;  /* folded name -> the first struct route that leads there */
    GHashTable *routes;  /* struct applied_table -> struct route */
    GStringChunk *texts; /* holds each `schema_text` and `parents` */

    GPtrArray *holding;          /* struct outlet_topic, that this source transaction has gone to */
    struct outlet_topic *latest; /* of those */
    GString *scratch;
    struct landing *landing; /* or NULL */
};

extern const struct delivery delivery_to_topics;

/* An encoder remembers what one transaction's events share, and copies have no number. */
void publication_renew_encoder(struct publication *publication);
