#include "core/apply/verify_verb.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
void verify_verb(struct object *applier, const char *argument, struct request *request)
{
    struct error error;
    error_format(&error, ENOSYS, "unfinished");
    request_finish(request, &error);
}
void verify_show(struct object *applier, GString *out)
{
}
