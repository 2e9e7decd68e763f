/* Parsed INI text, checked against a table of keys. Immutable, so threads may share it. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

enum {
    CONFIG_MAX_BYTES = 1 << 20
};

enum config_type {
    CONFIG_TEXT,
    CONFIG_VERBATIM, /* quotes and what looks like a comment are part of the value */
    CONFIG_LIST,     /* comma-separated; a repeated key adds to the list */
    CONFIG_LINES,    /* verbatim; each repeat of the key is an item */
    CONFIG_CHOICE,
    CONFIG_SIZE,
    CONFIG_DURATION,
    /* A table has only these, or none. */
    CONFIG_SECTION,       /* [name] */
    CONFIG_NAMED_SECTION, /* [name title] */
};

/* A table of these ends with a NULL name. */
struct config_key {
    const char *name;
    enum config_type type;
    const char *fallback; /* the value when the key is not given */
    const char *required; /* if set, the key must be given, and this is an example value */
    const char *choices;  /* of a choice, or of a list's items, separated by blanks */

    /* Of a section. Without them it takes any key, verbatim. */
    const struct config_key *keys;
};

struct config;

/* Fails with EINVAL and names the line. No message repeats a line, which may hold a secret. */
struct config *config_parse(const char *text, const struct config_key *keys, struct error *error);
struct config *config_ref(struct config *config);
void config_unref(struct config *config);

typedef struct config config_ref_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(config_ref_t, config_unref)

/* Marks the text as the system administrator's own, and not one that was written in the mount. */
void config_vouch_for(struct config *config);
gboolean config_is_vouched_for(const struct config *config);

/* The text that was parsed. */
const char *config_source(const struct config *config);

/* The key's value, else its fallback, else NULL. A choice comes in lower case. */
const char *config_text(const struct config *config, const char *key);
/* Whether the text has the key. */
gboolean config_has(const struct config *config, const char *key);
gboolean config_is(const struct config *config, const char *key, const char *choice);
/* A size in bytes or a duration in microseconds; 0 if the key has no value. */
uint64_t config_number(const struct config *config, const char *key);
/* The items of a list or of lines, possibly none. The caller frees them. */
GStrv config_list(const struct config *config, const char *key);

/* The sections in their order, each a config that lasts as long as this one. No two have the same
 * name and title. In a section, lines that are indented below a key go on with its value. */
const GPtrArray *config_sections(const struct config *config);
/* The place of a section's name in the table. */
size_t config_section_kind(const struct config *section);
/* Its title, or else its name. */
const char *config_section_title(const struct config *section);
/* Its keys, in the order in which they were first given. */
const GPtrArray *config_section_keys(const struct config *section);

/* A value without a comment after it, or quotes around it. The caller frees it. */
char *config_bare_value(const char *written);

/* One key's value in text that need not be valid as a whole, or NULL. The caller frees it. */
char *config_peek(const char *text, const char *key);
