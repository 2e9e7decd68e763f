/* A service's requests. The parts are its config, what follows `start`, and a caller's writes. */
#include "core/model/render.h"
#include "core/rules/normal.h"
#include "core/service/heading.h"
#include "core/service/inbox.h"
#include "core/service/intake.h"
#include "tests/fuzz/support.h"

static void check_values(const struct datum *values, size_t count)
{
    for (const struct datum *value = values; value < values + count; value++) {
        struct column column = {.type = value->type, .extent.type = value->type};
        g_autoptr(GString) shown = g_string_new(NULL);
        if (value->data == NULL)
            continue;
        render_value(&column, datum_text(value), shown);
        require(is_json(slice_of(shown)), slice_of(shown));
        require(normal_is_value(&column, datum_text(value)), datum_text(value));
        require(value->type != TYPE_JSON || is_json(datum_text(value)), datum_text(value));
    }
}

static void take_request(const struct job *job, struct slice request)
{
    struct rowset *rows = job->input != NULL ? rowset_new(stage_width(job->input)) : NULL;
    g_autofree struct datum *params = g_new0(struct datum, job->params->len + 1);
    struct error error = {0};
    struct arena arena = {0};

    if (intake_read(job, request, rows, params, &arena, &error) != 0) {
        check_error(&error);
    } else {
        require(is_json(request), request);
        check_values(params, job->params->len);
        for (uint32_t i = 0; rows != NULL && i < rows->count; i++)
            check_values(rowset_row(rows, i), rows->width);
    }
    g_clear_pointer(&rows, rowset_unref);
    arena_clear(&arena);
}

void fuzz(unsigned variant G_GNUC_UNUSED, const GPtrArray *parts)
{
    g_autofree char *text = part_text(parts, 0);
    g_autofree char *assignments = part_text(parts, 1);
    struct error error = {0};
    g_autoptr(config_ref_t) config = config_parse(text, job_keys, &error);
    g_autoptr(job_t) job = config != NULL ? job_new(config, &error) : NULL;

    if (job == NULL || params_assign(job, assignments, &error) != 0) {
        check_error(&error);
        return;
    }

    g_autoptr(GString) line = g_string_new(NULL);
    struct inbox inbox = {.text = g_string_new(NULL)};
    for (guint i = 0; i < job->param_values->len; i++)
        check_values(&g_array_index(job->param_values, struct datum, i), 1);
    for (guint i = 2; i < parts->len; i++) {
        inbox_add(&inbox, part_at(parts, i));
        if (inbox_rest(&inbox) == REST_CLOSED || i + 1 == parts->len)
            inbox_end_line(&inbox);
        while (inbox_take(&inbox, line))
            take_request(job, slice_of(line));
    }
    g_string_free(inbox.text, TRUE);
}
