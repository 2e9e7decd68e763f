#include "core/service/job.h"

#include "core/base/words.h"
#include "core/service/heading.h"

enum {
    MOST_WORKERS = 256
};

#define CONNECTION_KEY                                                                             \
    {                                                                                              \
        "connection", CONFIG_TEXT, .required = "CONNECTION"                                        \
    }
#define QUERY_KEY                                                                                  \
    {                                                                                              \
        "query", CONFIG_VERBATIM, .required = "select ..."                                         \
    }
#define KEYS(...)                                                                                  \
    .keys = (const struct config_key[])                                                            \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

static const struct config_key service_keys[] = {
    {"timeout", CONFIG_DURATION, .fallback = "30s"},
    {"workers", CONFIG_TEXT, .fallback = "16"},
    {"max_size", CONFIG_SIZE, .fallback = "256M"},
    {0},
};

const struct config_key job_keys[] = {
    {"input", CONFIG_SECTION, KEYS({"columns", CONFIG_VERBATIM, .required = "id integer"})},
    {"source", CONFIG_NAMED_SECTION,
     KEYS({.name = "connection"}, {.name = "query", .type = CONFIG_VERBATIM}, {.name = "follow"},
          {.name = "table"}, {"max_delay", CONFIG_DURATION, .fallback = "1m"})},
    {"lookup", CONFIG_NAMED_SECTION, KEYS(CONNECTION_KEY, QUERY_KEY, {.name = "from"})},
    {"transform", CONFIG_NAMED_SECTION, KEYS(QUERY_KEY)},
    {"sink", CONFIG_NAMED_SECTION,
     KEYS(CONNECTION_KEY, {"table", CONFIG_TEXT, .required = "TABLE"}, {.name = "from"},
          {"mode", CONFIG_CHOICE, .fallback = "insert", .choices = "insert upsert"})},
    {"output", CONFIG_SECTION,
     KEYS({.name = "from"},
          {"shape", CONFIG_CHOICE, .fallback = "rows", .choices = "rows row value"})},
    {.name = "params", .type = CONFIG_SECTION},
    {"service", CONFIG_SECTION, .keys = service_keys},
    {0},
};

static void free_stage(void *data)
{
    struct stage *stage = data;

    g_free(stage->label);
    g_array_unref(stage->fields);
    g_array_unref(stage->bindings);
    g_free(stage->sql);
    g_free(stage);
}

static void clear_link(void *link)
{
    config_unref(((struct job_link *)link)->config);
}

void job_free(struct job *job)
{
    if (job == NULL)
        return;
    g_ptr_array_unref(job->stages);
    g_ptr_array_unref(job->sinks);
    g_clear_pointer(&job->output, free_stage);
    g_array_unref(job->links);
    g_array_unref(job->params);
    g_array_unref(job->param_values);
    arena_clear(&job->texts);
    config_unref(job->config);
    g_free(job);
}

const struct stage *job_find_stage(const struct job *job, const char *name)
{
    for (guint i = 0; i < job->stages->len + job->sinks->len; i++) {
        const struct stage *stage =
            i < job->stages->len ? job_stage(job, i) : job->sinks->pdata[i - job->stages->len];
        if (g_ascii_strcasecmp(stage->name, name) == 0)
            return stage;
    }
    return NULL;
}

int job_refuse_stage(const struct job *job, const char *name, size_t place, struct error *error)
{
    const struct stage *stage = job_find_stage(job, name);
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    if (stage != NULL && stage->kind == STAGE_SINK) {
        error_set(error, EINVAL, "it reads from %s, and nothing can read from a sink",
                  stage->label);
        return error_hint(error, "read from the stage that feeds the sink");
    }
    if (stage != NULL) {
        error_set(error, EINVAL, "it reads from %s, which does not come before it", stage->label);
        return error_hint(error, "put the stages in the order in which they run");
    }
    for (size_t i = 0; i < place; i++)
        g_ptr_array_add(known, (char *)job_stage(job, i)->name);
    return words_unknown("stage", name, known, error);
}

static int link_for(struct job *job, const char *name)
{
    for (guint i = 0; i < job->links->len; i++) {
        if (strcmp(job_link(job, i)->name, name) == 0)
            return (int)i;
    }
    g_array_append_vals(job->links, &(struct job_link){.name = name}, 1);
    return (int)job->links->len - 1;
}

static int check_source(struct job *job, struct stage *stage, struct error *error)
{
    const char *connection = config_text(stage->section, "connection");

    stage->query = config_text(stage->section, "query");
    stage->follows = config_text(stage->section, "follow");
    stage->is_shared = job->input != NULL || stage->follows != NULL;
    if ((stage->follows != NULL) != (config_text(stage->section, "table") != NULL)) {
        error_set(error, EINVAL, "follow and table go together");
        return error_hint(error, "write follow = CHANNEL and table = SCHEMA.TABLE, or neither");
    }
    if (stage->query != NULL ? connection == NULL : stage->follows == NULL) {
        error_set(error, EINVAL, "it has no %s", stage->query != NULL ? "connection" : "query");
        return error_hint(error, "give it connection and query, or follow and table");
    }
    if (stage->query != NULL)
        stage->link = link_for(job, connection);
    return 0;
}

static int fill_stage(struct job *job, struct stage *stage, struct error *error)
{
    enum stage_kind kind = stage->kind;

    stage->is_numbered = kind == STAGE_INPUT || kind == STAGE_LOOKUP;
    if (kind == STAGE_LOOKUP || kind == STAGE_TRANSFORM)
        stage->query = config_text(stage->section, "query");
    if (kind == STAGE_LOOKUP || kind == STAGE_SINK)
        stage->link = link_for(job, config_text(stage->section, "connection"));
    if (kind == STAGE_SOURCE)
        return check_source(job, stage, error);
    if (kind == STAGE_INPUT)
        return heading_declare(stage->fields, config_text(stage->section, "columns"), error);
    return 0;
}

static int add_stage(struct job *job, const struct config *section, struct error *error)
{
    enum stage_kind kind = config_section_kind(section);
    const char *name = config_section_title(section);
    const struct stage *twin = kind != STAGE_OUTPUT ? job_find_stage(job, name) : NULL;
    struct stage *stage = g_new(struct stage, 1);

    *stage = (struct stage){
        kind,
        job->stages->len,
        name,
        kind == STAGE_INPUT || kind == STAGE_OUTPUT
            ? g_strdup_printf("[%s]", name)
            : g_strdup_printf("[%s %s]", job_keys[kind].name, name),
        section,
        .link = -1,
        .fields = heading_new(),
        .bindings = g_array_new(FALSE, FALSE, sizeof(int)),
    };
    if (kind == STAGE_OUTPUT)
        job->output = stage;
    else
        g_ptr_array_add(kind == STAGE_SINK ? job->sinks : job->stages, stage);
    if (kind == STAGE_INPUT)
        job->input = stage;
    if (twin != NULL) {
        error_set(error, EINVAL, "%s has the same name as %s", stage->label, twin->label);
        return error_hint(error, "give it another");
    }
    return fill_stage(job, stage, error) == 0 ? 0 : error_wrap(error, "%s", stage->label);
}

/* A lookup runs for the input's rows, and the others take the latest stage, unless they say. */
static int find_from(struct job *job, struct stage *stage, struct error *error)
{
    const char *name = config_text(stage->section, "from");
    bool is_lookup = stage->kind == STAGE_LOOKUP;
    size_t before = is_lookup ? stage->place : job->stages->len;

    if (name != NULL)
        stage->from = job_find_stage(job, name);
    else if (is_lookup)
        stage->from = job->input;
    else if (before > 0)
        stage->from = job_stage(job, (stage->place > 0 ? stage->place : before) - 1);
    if (stage->from != NULL && stage->from->kind != STAGE_SINK && stage->from->place < before)
        return 0;
    if (name != NULL) {
        job_refuse_stage(job, name, before, error);
    } else {
        error_set(error, EINVAL, "it has no rows to work on");
        error_hint(error, "add an [input], or a stage before it that `from` names");
    }
    return error_wrap(error, "%s", stage->label);
}

static int join_stages(struct job *job, struct error *error)
{
    if (job->input == NULL && job->output == NULL) {
        error_set(error, EINVAL, "the job has neither [input] nor [output]");
        return error_hint(error, "a service needs one of them, or both");
    }
    for (guint i = 0; i < job->stages->len; i++) {
        struct stage *stage = job_stage(job, i);
        stage->is_kept = i + 1 < job->stages->len;
        if (stage->kind == STAGE_LOOKUP && find_from(job, stage, error) != 0)
            return -1;
    }
    for (guint i = 0; i < job->sinks->len; i++) {
        struct stage *sink = job->sinks->pdata[i];
        if (find_from(job, sink, error) != 0)
            return -1;
        job_stage(job, sink->from->place)->is_kept = true;
    }
    if (job->output == NULL)
        return 0;
    job->shape = config_is(job->output->section, "shape", "rows")  ? SHAPE_ROWS
                 : config_is(job->output->section, "shape", "row") ? SHAPE_ROW
                                                                   : SHAPE_VALUE;
    return find_from(job, job->output, error);
}

static int take_settings(struct job *job, const struct config *settings, struct error *error)
{
    uint64_t workers;

    job->timeout = (int64_t)MIN(config_number(settings, "timeout"), (uint64_t)G_TIME_SPAN_DAY + 1);
    job->max_size = config_number(settings, "max_size");
    if (job->timeout == 0 || job->timeout > G_TIME_SPAN_DAY) {
        error_set(error, EINVAL, "[service]: timeout is out of range");
        return error_hint(error, "give 1ms to 24h");
    }
    if (!words_to_number(config_text(settings, "workers"), &workers) || workers == 0 ||
        workers > MOST_WORKERS) {
        error_set(error, EINVAL, "[service]: workers is not a number from 1 to %d", MOST_WORKERS);
        return error_hint(error, "give the number of requests that may run at once");
    }
    job->workers = (unsigned)workers;
    return 0;
}

static int take_section(struct job *job, const struct config *section, struct error *error)
{
    if (config_section_kind(section) == SECTION_SERVICE)
        return take_settings(job, section, error);
    if (config_section_kind(section) != SECTION_PARAMS)
        return add_stage(job, section, error);
    return params_declare(job, section, error) == 0 ? 0 : error_wrap(error, "[params]");
}

static int take_sections(struct job *job, struct error *error)
{
    const GPtrArray *sections = config_sections(job->config);
    g_autoptr(config_ref_t) defaults = config_parse("", service_keys, error);

    take_settings(job, defaults, error);
    /* The input is the first stage, wherever it stands. */
    for (int is_input = 1; is_input >= 0; is_input--) {
        for (guint i = 0; i < sections->len; i++) {
            if ((config_section_kind(sections->pdata[i]) == STAGE_INPUT) == is_input &&
                take_section(job, sections->pdata[i], error) != 0)
                return -1;
        }
    }
    return join_stages(job, error);
}

struct job *job_new(struct config *config, struct error *error)
{
    g_autoptr(job_t) job = g_new(struct job, 1);

    *job = (struct job){
        config_ref(config),
        g_ptr_array_new_with_free_func(free_stage),
        g_ptr_array_new_with_free_func(free_stage),
        .links = g_array_new(FALSE, FALSE, sizeof(struct job_link)),
        .params = heading_new(),
        .param_values = g_array_new(FALSE, TRUE, sizeof(struct datum)),
    };
    g_array_set_clear_func(job->links, clear_link);
    return take_sections(job, error) == 0 ? g_steal_pointer(&job) : NULL;
}
