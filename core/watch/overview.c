#include "core/watch/overview.h"

#include "core/base/store.h"
#include "core/tree/files.h"
#include "core/watch/alarms.h"

#include <inttypes.h>

static char *status_of(struct object *object)
{
    GString *text = g_string_new("\n");

    status_show(object, text);
    return g_string_free(text, FALSE);
}

/* The digits of a key's value, which may be none. */
static int number_in(const char *status, const char *key, const char **digits)
{
    g_autofree char *lead = g_strconcat("\n", key, " ", NULL);
    const char *line = strstr(status, lead);

    *digits = line != NULL ? line + strlen(lead) : "";
    return (int)strspn(*digits, G_CSET_DIGITS);
}

static void put_cell(GString *out, const char *status, const char *key, const char *unit, int width)
{
    const char *digits;
    int length = number_in(status, key, &digits);
    g_autofree char *cell = g_strdup_printf("%.*s%s", length, digits, length > 0 ? unit : "-");

    g_string_append_printf(out, "  %*s", width, cell);
}

void overview_show_table(struct object *root, GString *out)
{
    enum {
        STATE_WIDTH = 12,
        NUMBER_WIDTH = 10,
        PROBLEM_LENGTH = 60
    };
    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);
    int width = (int)strlen("OBJECT");
    struct error problem;

    for (guint i = 0; i < objects->len; i++)
        width = MAX(width, (int)strlen(((struct object *)objects->pdata[i])->path));
    g_string_append_printf(out, "%-*s  %-*s  %*s  %*s  ERROR\n", width, "OBJECT", STATE_WIDTH,
                           "STATE", NUMBER_WIDTH, "DELAY", NUMBER_WIDTH, "BACKLOG");
    for (guint i = 0; i < objects->len; i++) {
        struct object *object = objects->pdata[i];
        g_autofree char *status = status_of(object);
        g_string_append_printf(out, "%-*s  %-*s", width, object->path, STATE_WIDTH,
                               status_state(object));
        put_cell(out, status, "delay_seconds", "s", NUMBER_WIDTH);
        put_cell(out, status, "backlog_events", "", NUMBER_WIDTH);
        problem_get(object, &problem);
        if (error_censor(&problem)->code != 0) {
            bool is_long = g_utf8_strlen(problem.message, -1) > PROBLEM_LENGTH;
            if (is_long)
                *g_utf8_offset_to_pointer(problem.message, PROBLEM_LENGTH) = '\0';
            g_string_append_printf(out, "  %s%s", problem.message, is_long ? "..." : "");
        }
        g_string_append_c(out, '\n');
    }
}

static void put_header(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* An object's path has only letters, digits, _ - and /, so as a label it needs no escaping. */
static void put_kind(struct object *root, const struct kind *kind, GString *out)
{
    g_autoptr(GPtrArray) objects = object_descendants(root, kind);
    g_autoptr(GPtrArray) statuses = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < objects->len; i++)
        g_ptr_array_add(statuses, status_of(objects->pdata[i]));
    for (const struct gauge *gauge = kind->gauges; objects->len > 0 && gauge->key != NULL;
         gauge++) {
        g_autofree char *name = g_strdup_printf("cdcfs_%s_%s", kind->noun, gauge->key);
        put_header(out, name, gauge->help);
        for (guint i = 0; i < objects->len; i++) {
            const char *digits;
            int length = number_in(statuses->pdata[i], gauge->key, &digits);
            if (length > 0)
                g_string_append_printf(out, "%s{object=\"%s\"} %.*s\n", name,
                                       ((struct object *)objects->pdata[i])->path, length, digits);
        }
    }
}

static void put_kinds_below(struct object *root, const struct kind *parent, GString *out)
{
    for (const struct kind *const *kind = parent->children; *kind != NULL; kind++) {
        if ((*kind)->gauges != NULL)
            put_kind(root, *kind, out);
        put_kinds_below(root, *kind, out);
    }
}

static void put_alarm(void *out, const char *path, const char *name)
{
    g_string_append_printf(out, "cdcfs_alarm{object=\"%s\",alarm=\"%s\"} 1\n", path, name);
}

void overview_show_metrics(struct object *root, GString *out)
{
    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);

    put_header(out, "cdcfs_disk_free_bytes", "Space left on the disk of the state directory.");
    g_string_append_printf(out, "cdcfs_disk_free_bytes %" PRIu64 "\n",
                           store_free_bytes(root->directory));
    put_header(out, "cdcfs_alarm", "1 for each alarm that is firing.");
    alarms_update(root);
    alarms_for_each(root, put_alarm, out);
    put_header(out, "cdcfs_state", "1 for the state that each object is in.");
    for (guint i = 0; i < objects->len; i++) {
        struct object *object = objects->pdata[i];
        g_string_append_printf(out, "cdcfs_state{object=\"%s\",state=\"%s\"} 1\n", object->path,
                               status_state(object));
    }
    put_kinds_below(root, root->kind, out);
}
