#include "core/tree/files.h"

#include "core/base/words.h"
#include "core/declare/starts.h"
#include "core/tree/draft.h"
#include "core/tree/errand.h"
#include "core/tree/supervisor.h"
#include "core/watch/journal.h"

#include <inttypes.h>

const char *status_state(struct object *object)
{
    return object->is_broken || object->unmet != NULL ? "abnormal" : object->kind->state(object);
}

static void show_verbs(struct object *object, enum role role, GString *out)
{
    const char *state = status_state(object);

    for (const struct verb *verb = object->kind->verbs; verb->name != NULL; verb++) {
        g_auto(GStrv) states = g_strsplit(verb->states != NULL ? verb->states : state, " ", -1);
        if (((verb->who | ROLE_ADMIN) & role) && (verb->applies == NULL || verb->applies(object)) &&
            g_strv_contains((const char *const *)states, state))
            g_string_append_printf(out, "%s\n", verb->name);
    }
}

void control_show(struct object *object, GString *out)
{
    show_verbs(object, ROLE_ADMIN, out);
}

void control_show_to_duty(struct object *object, GString *out)
{
    show_verbs(object, ROLE_DUTY, out);
}

static const struct verb *find_verb(const struct object *object, const char *line,
                                    struct error *error)
{
    g_autofree char *name = g_strndup(line, strcspn(line, " \t"));
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (const struct verb *verb = object->kind->verbs; verb->name != NULL; verb++) {
        g_ptr_array_add(known, (char *)verb->name);
        if (g_ascii_strcasecmp(verb->name, name) != 0)
            continue;
        if (line[strlen(name)] == '\0' || verb->run_with != NULL)
            return verb;
        error_set(error, EINVAL, "%s takes nothing after it", verb->name);
        error_hint(error, "write one verb a line");
        return NULL;
    }
    words_unknown("verb", name, known, error);
    if (strchr(name, '{') != NULL)
        error_private(error, "JSON was written in place of a verb");
    return NULL;
}

static int check_allowed(struct object *object, const struct verb *verb, const char *line,
                         const struct caller *caller, struct error *error)
{
    bool is_plain = line[strlen(verb->name)] == '\0';

    if (!caller->is_restricted || (is_plain && (verb->who & ROLE_DUTY)))
        return 0;
    journal_note_refusal(object, object->path, line, caller);
    error_set(error, EACCES, "only the admin role may write %s%s", verb->name,
              is_plain ? "" : " with something after it");
    return error_hint(error, "the duty role may write start, stop and plain restart");
}

void verb_call(const struct verb *verb, struct object *object, const char *argument,
               struct request *request)
{
    if (argument == NULL && verb->run != NULL)
        verb->run(object, request);
    else
        verb->run_with(object, argument, request);
}

static void run_verb(struct object *object, const struct verb *verb, const char *line,
                     struct request *request)
{
    const char *argument = line + strlen(verb->name);

    starts_note_verb(object, verb->name);
    argument += strspn(argument, " \t");
    verb_call(verb, object, *argument != '\0' ? argument : NULL, request);
}

/* Verbs run one after another, until one fails. */
struct verb_run {
    struct object *object;
    struct request *request;
    GStrv lines;
    size_t next;
};

static void run_next_verb(void *data, const struct error *error)
{
    struct verb_run *run = data;
    const char *line = run->lines[run->next++];
    struct error refusal;

    if (error == NULL && line != NULL) {
        const struct verb *verb = find_verb(run->object, line, &refusal);
        if (verb != NULL &&
            check_allowed(run->object, verb, line, &run->request->caller, &refusal) == 0 &&
            object_check_usable(run->object, &refusal) == 0) {
            run_verb(run->object, verb, line, request_step(run->request, run_next_verb, run));
            return;
        }
        error = &refusal;
    }
    object_set_outcome(run->object, error);
    request_finish(run->request, error);
    object_unref(run->object);
    g_strfreev(run->lines);
    g_free(run);
}

void control_take(struct object *object, char **lines, struct request *request)
{
    enum {
        MOST_VERBS = 100
    };
    struct verb_run *run = g_new(struct verb_run, 1);
    struct error too_many;

    *run = (struct verb_run){object_ref(object), request, g_strdupv(lines), 0};
    error_set(&too_many, E2BIG, "more than %d verbs in one write", MOST_VERBS);
    error_hint(&too_many, "write fewer at a time");
    run_next_verb(run, g_strv_length(lines) > MOST_VERBS ? &too_many : NULL);
}

void control_run(struct object *object, const char *verb, struct request *request)
{
    control_take(object, (char *[]){(char *)verb, NULL}, request);
}

void status_put_number(GString *out, const char *key, uint64_t number)
{
    g_string_append_printf(out, "%s %" PRIu64 "\n", key, number);
}

void status_put_seconds(GString *out, const char *key, int64_t microseconds)
{
    status_put_number(out, key, (uint64_t)MAX(microseconds, 0) / G_USEC_PER_SEC);
}

void status_show(struct object *object, GString *out)
{
    g_autofree char *waiting_on = errands_waiting_on(object);

    g_string_append_printf(out, "state %s\n", status_state(object));
    if (!object->is_broken && object->kind->status != NULL)
        object->kind->status(object, out);
    if (object->kind->keys != NULL)
        g_string_append_printf(out, "config_changed %s\n", draft_is_changed(object) ? "yes" : "no");
    if (waiting_on == NULL && object->supervisor != NULL)
        waiting_on = supervisor_waiting_on(object);
    if (waiting_on != NULL)
        g_string_append_printf(out, "waiting_on %s\n", g_strdelimit(waiting_on, "\r\n", ' '));
}

void problem_get(struct object *object, struct error *problem)
{
    *problem = object->outcome.code != 0 ? object->outcome
               : object->unmet != NULL   ? *object->unmet
                                         : object->condition;
    if (problem->code == 0 && object->draft[0] != '\0' && draft_is_changed(object))
        config_unref(draft_parse(object, problem));
}

void problem_show(struct object *object, GString *out)
{
    struct error problem;

    problem_get(object, &problem);
    error_show(&problem, out);
    if (strstr(problem.message, object->condition.message) == NULL)
        error_show(&object->condition, out);
}

void problem_show_to_duty(struct object *object, GString *out)
{
    struct error condition = object->condition;
    struct error problem;

    problem_get(object, &problem);
    error_show(error_censor(&problem), out);
    if (strstr(problem.message, error_censor(&condition)->message) == NULL)
        error_show(&condition, out);
}
