#include "core/service/intake.h"

#include "core/base/digits.h"
#include "core/base/json.h"
#include "core/base/json_unicode.h"
#include "core/service/given.h"
#include "core/service/heading.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

/* What the parser is in. */
enum place {
    AT_TOP,
    IN_UNKNOWN_OBJECT, /* the envelope or a row: its first key tells */
    IN_ENVELOPE,
    AT_ROWS,
    AT_PARAMS,
    IN_PARAMS,
    IN_ROWS,
    IN_ROW,
};

struct intake {
    const struct job *job;
    struct rowset *rows;
    struct datum *params;
    struct arena *arena;
    struct error *error;
    bool has_failed;

    enum place place;
    enum place after_row;
    enum place after_rows;
    unsigned depth;
    bool has_rows; /* the envelope has had @rows */
    struct datum *row;
    bool *is_given;
    size_t field; /* the column or parameter whose value comes next */

    GString *document;       /* an object or array that is a column's value */
    unsigned document_depth; /* how much of it is open */
};

static int go_on_unless(struct intake *intake, int result)
{
    intake->has_failed = result != 0;
    return result == 0;
}

static int refuse_shape(struct intake *intake, const char *what)
{
    error_set(intake->error, EINVAL, "%s", what);
    return error_hint(intake->error, "a request is a value, an object, an array of objects, or "
                                     "{\"@params\":{...},\"@rows\":...}");
}

int intake_check_size(const struct job *job, const struct rowset *rows, struct error *error)
{
    if (rowset_size(rows) <= job->max_size && rows->count < UINT32_MAX / 4)
        return 0;
    error_set(error, EFBIG, "its rows take more than %" PRIu64 " bytes", job->max_size);
    return error_hint(error, "select fewer rows or columns, or raise max_size in [service]");
}

static int blame_column(struct intake *intake, size_t place)
{
    return error_wrap(intake->error, "row %u, column %s", intake->rows->count + 1,
                      heading_at(intake->job->input->fields, place)->name);
}

static int start_row(struct intake *intake, enum place after)
{
    if (intake->rows == NULL) {
        error_set(intake->error, EINVAL, "the job has no [input], so a request has no rows");
        return error_hint(intake->error, "write {} or {\"@params\":{...}}");
    }
    memset(intake->is_given, 0, intake->rows->width);
    intake->place = IN_ROW;
    intake->after_row = after;
    return 0;
}

static int end_row(struct intake *intake)
{
    const GArray *fields = intake->job->input->fields;
    char number[LONGEST_INTEGER];

    for (guint i = 0; i < fields->len; i++) {
        if (!intake->is_given[i] &&
            given_convert(heading_at(fields, i), GIVEN_NULL, slice_of_text(""), intake->arena,
                          &intake->row[i], intake->error) != 0)
            return blame_column(intake, i);
    }
    intake->row[fields->len] =
        datum_of(TYPE_INTEGER,
                 (struct slice){number, digits_write(number, intake->rows->count + 1) - number});
    rowset_add(intake->rows, intake->row);
    intake->place = intake->after_row;
    return intake_check_size(intake->job, intake->rows, intake->error);
}

static int take_param(struct intake *intake, enum given_kind kind, struct slice text)
{
    const struct attribute *param = heading_at(intake->job->params, intake->field);
    const struct datum *fixed =
        &g_array_index(intake->job->param_values, struct datum, intake->field);
    struct datum *value = &intake->params[intake->field];

    if (given_convert(param, kind, text, intake->arena, value, intake->error) != 0)
        return error_wrap(intake->error, "parameter %s", param->name);
    if (!param->is_fixed || datum_has_same_text(value, fixed))
        return 0;
    error_set(intake->error, EINVAL, "parameter %s: a source has been read with another value",
              param->name);
    return error_hint(intake->error, "set it for the instance, or use it in a later stage");
}

static int take_column(struct intake *intake, enum given_kind kind, struct slice text)
{
    size_t place = intake->field;

    intake->is_given[place] = true;
    if (given_convert(heading_at(intake->job->input->fields, place), kind, text, intake->arena,
                      &intake->row[place], intake->error) != 0)
        return blame_column(intake, place);
    return 0;
}

/* Where the parser will be once the row that starts here has ended. */
static enum place place_after_row(const struct intake *intake)
{
    return intake->place == AT_ROWS ? IN_ENVELOPE : intake->place;
}

static int take_value(struct intake *intake, enum given_kind kind, struct slice text)
{
    if (intake->place == IN_ROW)
        return take_column(intake, kind, text);
    if (intake->place == IN_PARAMS)
        return take_param(intake, kind, text);
    if (intake->place == AT_PARAMS)
        return refuse_shape(intake, "@params is not an object");
    if (intake->rows == NULL && kind == GIVEN_NULL) {
        intake->place = place_after_row(intake);
        return 0;
    }
    if (start_row(intake, place_after_row(intake)) != 0)
        return -1;
    if (intake->job->input->fields->len > 1) {
        refuse_shape(intake, "it is a single value, but the input has several columns");
        return error_wrap(intake->error, "row %u", intake->rows->count + 1);
    }
    intake->field = 0;
    return take_column(intake, kind, text) == 0 ? end_row(intake) : -1;
}

static void separate(GString *document)
{
    if (document->len > 0 && strchr("[{:", document->str[document->len - 1]) == NULL)
        bytes_put_byte(document, ',');
}

static int on_scalar(struct intake *intake, enum given_kind kind, struct slice text)
{
    if (intake->document_depth == 0)
        return go_on_unless(intake, take_value(intake, kind, text));
    separate(intake->document);
    if (kind == GIVEN_STRING)
        json_put_string(intake->document, text);
    else
        bytes_put(intake->document, text.data, text.length);
    return true;
}

static int on_null(void *intake)
{
    return on_scalar(intake, GIVEN_NULL, slice_of_text("null"));
}

static int on_boolean(void *intake, int value)
{
    return on_scalar(intake, GIVEN_BOOLEAN, slice_of_text(value ? "true" : "false"));
}

static int on_number(void *intake, const char *text, size_t length)
{
    return on_scalar(intake, GIVEN_NUMBER, (struct slice){text, length});
}

static int on_string(void *intake, const unsigned char *text, size_t length)
{
    return on_scalar(intake, GIVEN_STRING, (struct slice){(const char *)text, length});
}

static int open_container(struct intake *intake, char bracket)
{
    enum place place = intake->place;

    if (++intake->depth > MOST_NESTING) {
        error_set(intake->error, EINVAL, "it is nested more than %d deep", MOST_NESTING);
        return error_hint(intake->error, "flatten it");
    }
    if (intake->document_depth > 0 || place == IN_ROW || place == IN_PARAMS ||
        (place == IN_ROWS && bracket == '[')) {
        if (intake->document == NULL)
            intake->document = g_string_new(NULL);
        if (intake->document_depth++ == 0)
            g_string_truncate(intake->document, 0);
        separate(intake->document);
        bytes_put_byte(intake->document, bracket);
    } else if (bracket == '{' && place != AT_TOP && place != AT_PARAMS) {
        return start_row(intake, place_after_row(intake));
    } else if (bracket == '{') {
        intake->place = place == AT_TOP ? IN_UNKNOWN_OBJECT : IN_PARAMS;
    } else if (place == AT_PARAMS) {
        return refuse_shape(intake, "@params is not an object");
    } else {
        intake->after_rows = place_after_row(intake);
        intake->place = IN_ROWS;
    }
    return 0;
}

static int close_container(struct intake *intake, char bracket)
{
    intake->depth--;
    if (intake->document_depth > 0) {
        bytes_put_byte(intake->document, bracket);
        return --intake->document_depth > 0
                   ? 0
                   : take_value(intake, GIVEN_DOCUMENT, slice_of(intake->document));
    }
    if (intake->place == IN_UNKNOWN_OBJECT && intake->rows != NULL)
        start_row(intake, AT_TOP);
    if (intake->place == IN_ROW)
        return end_row(intake);
    intake->place = intake->place == IN_ROWS ? intake->after_rows : IN_ENVELOPE;
    return 0;
}

static int on_object(void *intake)
{
    return go_on_unless(intake, open_container(intake, '{'));
}

static int on_object_end(void *intake)
{
    return go_on_unless(intake, close_container(intake, '}'));
}

static int on_array(void *intake)
{
    return go_on_unless(intake, open_container(intake, '['));
}

static int on_array_end(void *intake)
{
    return go_on_unless(intake, close_container(intake, ']'));
}

static int find_field(struct intake *intake, const GArray *fields, const char *noun,
                      struct slice key)
{
    int place = heading_find(fields, key);

    intake->field = (size_t)place;
    if (place >= 0)
        return 0;

    g_autofree char *name = g_strndup(key.data, MIN(key.length, SHORT_TEXT_MAX));
    return heading_refuse(fields, NULL, noun, name, intake->error);
}

static int take_key(struct intake *intake, struct slice key)
{
    bool is_rows = slice_equal(key, slice_of_text("@rows"));
    bool is_of_envelope = is_rows || slice_equal(key, slice_of_text("@params"));

    if (intake->place == IN_PARAMS)
        return find_field(intake, intake->job->params, "parameter", key);
    if (intake->place == IN_ENVELOPE || (intake->place == IN_UNKNOWN_OBJECT && is_of_envelope)) {
        if (!is_of_envelope || (is_rows && intake->has_rows))
            return refuse_shape(intake, "there is a key besides @params and @rows");
        intake->has_rows |= is_rows;
        intake->place = is_rows ? AT_ROWS : AT_PARAMS;
        return 0;
    }
    if (intake->place == IN_UNKNOWN_OBJECT && start_row(intake, AT_TOP) != 0)
        return -1;
    if (find_field(intake, intake->job->input->fields, "column", key) != 0)
        return error_wrap(intake->error, "row %u", intake->rows->count + 1);
    if (!intake->is_given[intake->field])
        return 0;
    refuse_shape(intake, "it is given twice");
    return blame_column(intake, intake->field);
}

static int on_key(void *data, const unsigned char *text, size_t length)
{
    struct intake *intake = data;
    struct slice key = {(const char *)text, length};

    if (intake->document_depth == 0)
        return go_on_unless(intake, take_key(intake, key));
    on_scalar(intake, GIVEN_STRING, key);
    bytes_put_byte(intake->document, ':');
    return true;
}

static int parse(struct intake *intake, struct slice request)
{
    static const yajl_callbacks callbacks = {on_null,       on_boolean, NULL,        NULL,
                                             on_number,     on_string,  on_object,   on_key,
                                             on_object_end, on_array,   on_array_end};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, intake);
    bool is_read =
        yajl_parse(parser, (const guchar *)request.data, request.length) == yajl_status_ok;
    size_t read = yajl_get_bytes_consumed(parser);

    is_read = is_read && yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    if (is_read || intake->has_failed)
        return is_read ? 0 : -1;
    error_set(intake->error, EINVAL, "it is not JSON, near byte %zu", read);
    return error_hint(intake->error, "write each request as one line of JSON");
}

int intake_read(const struct job *job, struct slice request, struct rowset *rows,
                struct datum *params, struct arena *arena, struct error *error)
{
    size_t width = rows != NULL ? rows->width : 0;
    struct intake intake = {job,
                            rows,
                            params,
                            arena,
                            error,
                            .row = arena_allocate(arena, width * sizeof(struct datum)),
                            .is_given = arena_allocate(arena, width)};
    int result;

    if (request.length > MOST_REQUEST_BYTES) {
        error_set(error, EFBIG, "it is larger than 2 MiB");
        result = error_hint(error, "send its rows in several requests");
    } else if (!json_is_unicode(request)) {
        error_set(error, EINVAL, "it is not Unicode text in UTF-8");
        result = error_hint(error, "send binary data in base64");
    } else {
        result = parse(&intake, request);
    }
    if (intake.document != NULL)
        g_string_free(intake.document, TRUE);
    return result == 0 ? 0 : error_wrap(error, "the request is refused");
}
