/* A connection says how to reach a server. Channels and appliers name it. */
#include "core/base/secrets.h"
#include "core/engine/connector.h"
#include "core/tree/draft.h"
#include "core/tree/errand.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"

static int check_config(const struct config *config, struct error *error)
{
    const struct connector *connector = connector_find(config, error);
    const char *password_file = config_text(config, "password_file");

    if (connector == NULL)
        return -1;
    if (config_is(config, "password", SECRET_MASK) ||
        strstr(config_text(config, "url"), SECRET_MASK) != NULL) {
        error_set(error, EINVAL, "the password is only the mask, and none is stored for this host");
        return error_hint(error, "write the real password in place of " SECRET_MASK);
    }
    if (password_file != NULL && config_text(config, "password") != NULL) {
        error_set(error, EINVAL, "config has both password and password_file");
        return error_hint(error, "remove one");
    }
    if (password_file != NULL && !g_path_is_absolute(password_file)) {
        error_set(error, EINVAL, "password_file is not an absolute path");
        return error_hint(error, "start it with /");
    }
    return connector->check_settings(config, error);
}

static int run_test(struct task *task, void *config, struct error *error)
{
    return connector_of(config)->test(task, config, error);
}

static void finish_test(struct object *connection G_GNUC_UNUSED, void *config,
                        const struct error *error G_GNUC_UNUSED)
{
    config_unref(config);
}

static void test(struct object *connection, struct request *request)
{
    static const struct errand_calls calls = {run_test, finish_test};
    struct error error;
    struct config *config = draft_parse(connection, &error);

    if (config != NULL)
        errand_start(connection, request, &calls, config);
    else
        request_finish(request, &error);
}

static const char *state(struct object *connection)
{
    struct error error;
    g_autoptr(config_ref_t) draft = draft_parse(connection, &error);

    return draft != NULL ? "configured" : "unconfigured";
}

static int check_unused(struct object *connection, struct error *error)
{
    if (object_check_unnamed(connection, &channel_kind, "source", error) != 0 ||
        object_check_unnamed(connection, &channel_kind, "store", error) != 0)
        return -1;
    return object_check_unnamed(connection, &applier_kind, "target", error);
}

const struct kind connection_kind = {
    .noun = "connection",
    .directory = "connections",
    .files = (const struct file_kind[]){CONFIG_FILE, CONTROL_FILE, STATUS_FILE, ERROR_FILE, {0}},
    .keys =
        (const struct config_key[]){
            {"url", CONFIG_TEXT, .required = "postgresql://user@host/database"},
            {.name = "password", .type = CONFIG_VERBATIM},
            {.name = "password_file"},
            {"apply_position_schema", CONFIG_TEXT, .fallback = "grdl"},
            {0},
        },
    .verbs = (const struct verb[]){{"test", .run = test}, {0}},
    .state = state,
    .check_config = check_config,
    .check_unused = check_unused,
};
