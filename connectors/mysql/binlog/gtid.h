/* Transactions' global ids, and sets of them. MySQL's sets hold ranges for each server and tag.
 * MariaDB's hold the latest id of each domain, which stands for all before it. */
#pragma once

#include "core/base/bytes.h"

struct gtid_source {
    unsigned char uuid[16]; /* on MariaDB the domain, and zeros */
    char tag[33];
};

struct gtid {
    struct gtid_source source;
    uint64_t number; /* 0 for a transaction that has no id */
    uint32_t server; /* on MariaDB */
};

struct gtids;

struct gtids *gtids_new(bool is_mariadb);
void gtids_free(struct gtids *gtids);

typedef struct gtids gtids_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gtids_t, gtids_free)

/* From the server's own spelling. NULL if the text is not that. */
struct gtids *gtids_parse(bool is_mariadb, const char *text);
void gtids_format(const struct gtids *gtids, GString *text);

void gtids_add(struct gtids *gtids, const struct gtid *gtid);
/* Adds what the event at the start of a file lists. False if it is malformed. */
bool gtids_add_listed(struct gtids *gtids, struct slice body);

bool gtids_are_empty(const struct gtids *gtids);
bool gtids_have(const struct gtids *gtids, const struct gtid *gtid);
bool gtids_include(const struct gtids *gtids, const struct gtids *part);
/* On MariaDB: removes each domain whose latest id is the very same in `met`. */
void gtids_strike(struct gtids *gtids, const struct gtids *met);

/* A number in the form that came with MySQL's tags. */
uint64_t reader_flexible(struct reader *reader);
