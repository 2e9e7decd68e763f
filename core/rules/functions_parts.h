/* What the parts behind functions_register share. */
#pragma once

#include "core/base/bytes.h"

#include <sqlite3.h>

enum {
    FUNCTION_FLAGS = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
    /* A byte that is no UTF-8 counts as the character STRAY_BYTE + its value. */
    STRAY_BYTE = 0x110000,
};

struct function {
    const char *name;
    int arguments;
    int variant; /* tells apart those that share a call */
    void (*call)(sqlite3_context *context, int count, sqlite3_value **arguments);
};

/* Each ends in one without a name. */
extern const struct function text_functions[];
extern const struct function regex_functions[];
extern const struct function likeness_functions[];
extern const struct function decimal_functions[];

int functions_register_aggregates(sqlite3 *db);

/* The message follows the function's name, and holds no value. */
void function_fail(sqlite3_context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

GString *function_unaccent(struct slice text);

static inline const struct function *function_of(sqlite3_context *context)
{
    return sqlite3_user_data(context);
}

static inline bool has_null(int count, sqlite3_value **arguments)
{
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
            return true;
    }
    return false;
}

/* Its data is NULL for a null. */
static inline struct slice text_of(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);

    return (struct slice){text, (size_t)sqlite3_value_bytes(value)};
}

/* Takes over the text. */
static inline void give_text(sqlite3_context *context, GString *text)
{
    size_t length = text->len;

    sqlite3_result_text64(context, g_string_free(text, FALSE), length, g_free, SQLITE_UTF8);
}

static inline gunichar take_character(struct reader *in)
{
    if ((*in->at & 0x80) == 0)
        return reader_byte(in);

    gunichar character = g_utf8_get_char_validated(in->at, in->end - in->at);
    if (!g_unichar_validate(character))
        return STRAY_BYTE + reader_byte(in);
    in->at = g_utf8_next_char(in->at);
    return character;
}
