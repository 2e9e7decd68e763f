/* What the parts of normal.h share. */
#pragma once

#include "core/model/fit_parts.h"
#include "core/rules/normal.h"

static inline struct slice without_trailing(struct slice text, char unwanted)
{
    while (text.length > 0 && text.data[text.length - 1] == unwanted)
        text.length--;
    return text;
}

static inline struct slice without_padding(const struct column *column, struct slice text)
{
    return extent_ignores_blanks(&column->extent) ? without_trailing(text, ' ') : text;
}

/* Starts a value of a row whose text is appended next. Returns what normal_end_value needs. */
static inline size_t normal_start_value(GString *row)
{
    bytes_put_byte(row, 0);
    return row->len;
}

static inline void normal_end_value(GString *row, size_t start)
{
    char head[VARINT_MAX];
    gssize size = varint_write(head, VALUE_TEXT + row->len - start) - head;

    row->str[start - 1] = head[0];
    if (size > 1)
        g_string_insert_len(row, (gssize)start, head + 1, size - 1);
}

/* Each of these appends a normal form. Or it returns false, and what it has appended is void. */

/* normal.c */
bool normal_put_number(struct slice text, GString *out);

/* normal_json.c */
bool normal_put_json(struct slice text, GString *out);
