#include "core/tree/wanted.h"

#include "core/base/store.h"

#define WANTED_FILE "wanted"

static const char *const texts[] = {"", "running\n", "stopped\n"};

int wanted_load(const struct object *object, enum wanted *wanted, struct error *error)
{
    g_autoptr(GString) text = store_read(object->directory, WANTED_FILE, error);

    if (text == NULL)
        return -1;
    for (enum wanted each = WANTED_NOTHING_YET; each <= WANTED_STOPPED; each++) {
        if (strcmp(text->str, texts[each]) == 0) {
            *wanted = each;
            return 0;
        }
    }
    error_set(error, EIO, "%s/" WANTED_FILE " is damaged", object->directory);
    return error_hint(error, "delete it, mount again, and start the %s", object->kind->noun);
}

int wanted_save(const struct object *object, enum wanted wanted, struct error *error)
{
    return store_write_text(object->directory, WANTED_FILE, texts[wanted], error);
}
