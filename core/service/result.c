#include "core/service/result.h"

#include "core/model/render.h"

/* Giving up on a query costs its connection, so a few rows too many are read to the end. */
enum {
    MOST_SPARE_ROWS = 1000
};

static bool is_array(const struct result *result)
{
    return result->form == RESULT_WHOLE && result->job->shape == SHAPE_ROWS;
}

void result_start(struct result *result)
{
    g_string_assign(result->text, is_array(result) ? "[" : "");
    result->rows = 0;
    result->is_cut = false;
}

static void put_value(const struct datum *value, GString *out)
{
    struct column column = {.type = value->type, .array_delimiter = value->array_delimiter};

    if (value->data == NULL)
        bytes_put_literal(out, "null");
    else
        render_value(&column, datum_text(value), out);
}

static void put_object(const GArray *fields, const struct datum *row, GString *out)
{
    for (guint i = 0; i < fields->len; i++) {
        const GString *name = heading_at(fields, i)->json_name;
        bytes_put_byte(out, i > 0 ? ',' : '{');
        bytes_put(out, name->str, name->len);
        put_value(&row[i], out);
    }
    bytes_put_byte(out, '}');
}

/* Returns whether it fits. */
static bool put_row(struct result *result, const struct datum *row)
{
    const GArray *fields = result->job->output->from->fields;
    GString *out = result->text;
    size_t least = 0;

    for (guint i = 0; i < fields->len; i++)
        least += row[i].length / 2;
    if (least > MOST_RESULT_BYTES)
        return false;
    if (is_array(result) && result->rows > 1)
        bytes_put_byte(out, ',');
    if (result->job->shape == SHAPE_VALUE)
        put_value(row, out);
    else
        put_object(fields, row, out);
    if (result->form == RESULT_LINES)
        bytes_put_byte(out, '\n');
    return out->len + is_array(result) <= MOST_RESULT_BYTES;
}

static void close_text(struct result *result)
{
    if (is_array(result))
        bytes_put_byte(result->text, ']');
    else if (result->form == RESULT_WHOLE && result->text->len == 0)
        bytes_put_literal(result->text, "null");
}

int result_add(struct result *result, const struct datum *row, struct error *error)
{
    size_t length = result->text->len;

    if (result->form == RESULT_UNSEEN)
        return 0;
    if (++result->rows > 1 && result->job->shape != SHAPE_ROWS)
        return result->rows > MOST_SPARE_ROWS ? result_finish(result, error) : 0;
    if (put_row(result, row))
        return 0;
    g_string_truncate(result->text, length);
    close_text(result);
    result->is_cut = true;
    error_set(error, EFBIG, "the result is larger than 2 MiB, and is cut after %zu rows%s",
              result->rows - 1, result->job->sinks->len > 0 ? "; nothing was written" : "");
    return error_hint(error, "ask for fewer rows at a time");
}

int result_finish(struct result *result, struct error *error)
{
    if (result->rows > 1 && result->job->shape != SHAPE_ROWS) {
        error_set(error, EINVAL, "the result has more than the one row that its shape allows");
        return error_hint(error, "send one row at a time, limit the query, or set shape = rows");
    }
    close_text(result);
    return 0;
}
