#include "core/service/sessions.h"

void sessions_init(struct sessions *sessions, const struct job *job, struct task *task)
{
    *sessions = (struct sessions){job,
                                  task,
                                  g_new0(struct session, job->links->len),
                                  g_new0(struct query *, job->stages->len),
                                  g_new0(struct sink_table *, job->sinks->len),
                                  -1};
}

void sessions_close(struct sessions *sessions, int link)
{
    const struct job *job = sessions->job;
    struct session *session = &sessions->links[link];

    if (session->reader != NULL)
        job_link(job, (size_t)link)->connector->query->close(session->reader);
    g_clear_pointer(&session->writer, sink_close);
    *session = (struct session){0};
    for (guint i = 0; i < job->stages->len; i++) {
        if (job_stage(job, i)->link == link)
            sessions->queries[i] = NULL;
    }
    for (guint i = 0; i < job->sinks->len; i++) {
        if (((const struct stage *)job->sinks->pdata[i])->link == link)
            sessions->tables[i] = NULL;
    }
}

bool sessions_has_spoilt(const struct sessions *sessions)
{
    for (guint i = 0; i < sessions->job->links->len; i++) {
        if (sessions->links[i].is_spoilt)
            return true;
    }
    return false;
}

void sessions_clear(struct sessions *sessions)
{
    for (guint i = 0; i < sessions->job->links->len; i++)
        sessions_close(sessions, (int)i);
    g_free(sessions->links);
    g_free(sessions->queries);
    g_free(sessions->tables);
}

static struct session *open_for(struct sessions *sessions, const struct stage *stage,
                                struct error *error)
{
    const struct job_link *link = job_link(sessions->job, (size_t)stage->link);
    struct session *session = &sessions->links[stage->link];
    bool writes = stage->kind == STAGE_SINK;

    if (session->is_spoilt)
        sessions_close(sessions, stage->link);
    if (writes && session->writer == NULL)
        session->writer = sink_open(sessions->task, link->config, error);
    if (!writes && session->reader == NULL)
        session->reader = link->connector->query->open(sessions->task, link->config, error);
    if (writes ? session->writer != NULL : session->reader != NULL)
        return session;
    sessions->unreachable = stage->link;
    error->class = ERROR_FATAL;
    error_wrap(error, "connections/%s", link->name);
    return NULL;
}

static int check_columns(const struct stage *stage, const struct query *query, struct error *error)
{
    const GArray *fields = stage->fields;
    bool is_same = query->columns->columns->len == fields->len;

    for (guint i = 0; is_same && i < fields->len; i++) {
        const struct column *column = schema_column(query->columns, i);
        const struct attribute *field = heading_at(fields, i);
        is_same = strcmp(column->name, field->name) == 0 &&
                  column->array_delimiter == field->array_delimiter &&
                  (column->type == field->type || column->type == TYPE_MONEY);
    }
    if (is_same || fields->len == 0)
        return 0;
    error_set(error, ESTALE, "its query has other columns than when the service started");
    return error_hint(error, "echo restart > control");
}

struct query *sessions_ready_query(const struct sessions *sessions, const struct stage *stage)
{
    return sessions->links[stage->link].is_spoilt ? NULL : sessions->queries[stage->place];
}

struct query *sessions_query(struct sessions *sessions, const struct stage *stage,
                             struct error *error)
{
    struct query *query = sessions_ready_query(sessions, stage);
    struct session *session = query == NULL ? open_for(sessions, stage, error) : NULL;

    if (session == NULL)
        return query;
    query = sessions_ops(sessions->job, stage)->prepare(session->reader, stage->query, error);
    if (query == NULL || check_columns(stage, query, error) != 0)
        return NULL;
    return sessions->queries[stage->place] = query;
}

int sessions_run(struct sessions *sessions, const struct stage *stage, const struct datum *values,
                 size_t count, const struct query_reader *reader, void (*rewind)(void *data),
                 struct error *error)
{
    for (bool is_repeat = false;; is_repeat = true) {
        struct query *query = sessions_query(sessions, stage, error);
        size_t failed = SIZE_MAX;
        if (query != NULL &&
            sessions_ops(sessions->job, stage)->run(query, values, count, reader, &failed, error) ==
                0)
            return 0;
        if (error->class == ERROR_CONFLICT)
            return stage->from != NULL && failed < count ? error_wrap(error, "row %zu", failed + 1)
                                                         : -1;
        sessions_close(sessions, stage->link);
        if (error->class != ERROR_RETRY || is_repeat)
            return -1;
        rewind(reader->data);
    }
}

bool sessions_writes(const struct attribute *field)
{
    return strcmp(field->name, ROW_COLUMN) != 0;
}

struct sink_table *sessions_table(struct sessions *sessions, size_t sink, struct error *error)
{
    const struct stage *stage = sessions->job->sinks->pdata[sink];
    const struct session *session = open_for(sessions, stage, error);

    if (session == NULL || sessions->tables[sink] != NULL)
        return session != NULL ? sessions->tables[sink] : NULL;

    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < stage->from->fields->len; i++) {
        if (sessions_writes(heading_at(stage->from->fields, i)))
            g_ptr_array_add(columns, heading_at(stage->from->fields, i)->name);
    }
    g_ptr_array_add(columns, NULL);
    return sessions->tables[sink] = sink_open_table(
               session->writer, config_text(stage->section, "table"), (char **)columns->pdata,
               config_is(stage->section, "mode", "upsert") ? SINK_UPSERT : SINK_INSERT, error);
}
