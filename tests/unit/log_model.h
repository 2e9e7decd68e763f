/* A log beside its model: the events that were written, kept in memory. */
#pragma once

#include "core/log/cursor.h"
#include "core/log/writer.h"
#include "tests/unit/support.h"

enum {
    LOG_ID = 0x5eed,
    TABLES = 3,
    NAME_ROOM = 32
};

struct fixture {
    void *directory;
    struct log *log;
    struct log_writer *writer;
    struct schema *schemas[TABLES + 1]; /* the last is a later version of the first */
    GPtrArray *events;                  /* struct written, from offset 1 on */
    guint synced;                       /* how many of them */
    unsigned position;
    unsigned synced_position;
    unsigned segments;
    struct error error;
};

#define log_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

const struct event *event_at(const struct fixture *f, uint64_t offset);
void open_log(struct fixture *f);
/* Forgets what was not synced, as the log must. */
void close_writer(struct fixture *f);
void close_log(struct fixture *f);
void reopen(struct fixture *f);
int set_up(void **state);
int tear_down(void **state);
/* Positions rise in steps, and commit times only roughly, as on a real source. */
void write_transaction(struct fixture *f, unsigned changes, unsigned width);
void sync_log(struct fixture *f);
/* Syncs, and starts a segment if the present one has an event. */
void roll(struct fixture *f);
/* Each segment has several spans, some of which start inside a transaction. */
void write_segments(struct fixture *f, unsigned count);
/* Checks all that the cursor gives, and moves `offset` along. Returns 0 at the end, or -1. */
int read_on(struct fixture *f, struct cursor *cursor, uint64_t *offset);
void assert_reads_to_end(struct fixture *f, struct cursor *cursor, uint64_t offset);
struct cursor *cursor_at(struct fixture *f, uint64_t offset);
struct log_state state_of(const struct fixture *f);
void assert_holds_what_was_synced(struct fixture *f);
void assert_seeks(struct fixture *f, unsigned random_goals);
void assert_file_sizes(struct fixture *f);
void assert_matches_model(struct fixture *f);
bool always(const struct mark *end, void *data);
const char *file_of(unsigned segment, const char *extension);
size_t size_of(const struct fixture *f, unsigned segment, const char *extension);
