#include "core/channel/saver.h"

#include "core/base/offload.h"
#include "core/channel/channel.h"
#include "core/channel/group.h"
#include "core/share/shared_group.h"

#include <unistd.h>

struct saver {
    bool is_busy;
    bool is_wanted_again;
    GQueue waiting;
    GQueue being_served;
    uint64_t saved_offset;
    uint64_t shown_offset; /* the event there is known not to be hidden */

    /* The pool's while busy. */
    struct object *group;
    int fd;
    struct bookmark bookmark;
    unsigned seeks;
    uint64_t end_offset;
    struct config *config;
    struct filter *filter;
    struct cursor *cursor;
    bool is_positioned;
    bool found_shown;
    struct error error;
};

struct saver *saver_new(const struct object *group, struct error *error)
{
    int fd = bookmark_open(group->directory, error);

    if (fd < 0)
        return NULL;

    struct saver *saver = g_new0(struct saver, 1);
    saver->fd = fd;
    saver->cursor = cursor_new(channel_of(group->parent)->log);
    saver->saved_offset = group_of(group)->bookmark.offset;
    return saver;
}

void saver_free(struct saver *saver)
{
    if (saver == NULL)
        return;
    config_unref(saver->config);
    filter_free(saver->filter);
    cursor_free(saver->cursor);
    close(saver->fd);
    g_free(saver);
}

/* A failure to read only leaves the offset where it is: the reader will meet and report it. */
static void pass_hidden(struct saver *saver)
{
    enum {
        NEAR = 4096,
        FAIR_SHARE = 1 << 22
    };
    uint64_t *offset = &saver->bookmark.offset;
    uint64_t end = MIN(saver->end_offset, *offset + FAIR_SHARE);
    uint64_t at = cursor_offset(saver->cursor);
    struct error ignored;
    struct event event;

    if (!saver->is_positioned || at > *offset || at + NEAR < *offset)
        saver->is_positioned = cursor_seek_offset(saver->cursor, *offset, &ignored) == 0;
    while (saver->is_positioned && !saver->found_shown && *offset < end) {
        saver->is_positioned = cursor_next(saver->cursor, &event, &ignored) > 0;
        if (!saver->is_positioned || event.offset < *offset)
            continue;
        saver->found_shown = filter_shows(saver->filter, &event.change);
        *offset += !saver->found_shown;
    }
}

static void run(void *data)
{
    struct saver *saver = data;

    saver->found_shown = false;
    if (saver->filter != NULL && saver->bookmark.offset < saver->end_offset)
        pass_hidden(saver);
    if (bookmark_save(saver->fd, &saver->bookmark, &saver->error) == 0)
        saver->error.code = 0;
}

static void finish(void *data, const struct error *error)
{
    struct saver *saver = data;
    struct object *object = saver->group;

    if (error == NULL)
        saver->saved_offset = saver->bookmark.offset;
    object_set_condition(object, error);
    request_finish_all(&saver->being_served, error);
    saver->is_busy = false;
    if (saver->is_wanted_again)
        saver_save(object, NULL);
    object_unref(object);
}

static void on_saved(void *data)
{
    struct saver *saver = data;
    struct object *object = saver->group;
    struct group *group = group_of(object);
    struct error error = saver->error;

    if (error.code == 0)
        group->bookmark.version = saver->bookmark.version;
    if (saver->seeks == group->seeks && saver->config == object->active) {
        group->bookmark.offset = MAX(group->bookmark.offset, saver->bookmark.offset);
        saver->shown_offset = saver->found_shown ? saver->bookmark.offset : 0;
    }
    if (error.code == 0)
        shared_group_publish(object, request_new(finish, saver));
    else
        finish(saver, &error);
}

static void take_config(struct saver *saver, struct config *config)
{
    if (saver->config == config)
        return;
    config_unref(saver->config);
    filter_free(saver->filter);
    saver->config = config_ref(config);
    saver->filter = filter_from_config(config);
    saver->shown_offset = 0;
}

void saver_save(struct object *object, struct request *request)
{
    struct group *group = group_of(object);
    struct saver *saver = group->saver;

    if (request != NULL)
        request_park(request, &saver->waiting);
    saver->is_wanted_again = saver->is_busy;
    if (saver->is_busy)
        return;
    while (saver->waiting.head != NULL)
        request_park(saver->waiting.head->data, &saver->being_served);

    /* A seek lands where it is told, even on a hidden event. */
    bool may_move = saver->seeks == group->seeks;
    take_config(saver, object->active);
    saver->is_busy = true;
    saver->group = object_ref(object);
    saver->bookmark = group->bookmark;
    saver->bookmark.version++;
    saver->seeks = group->seeks;
    saver->end_offset =
        may_move && group_may_pass_hidden(object) ? channel_of(object->parent)->next_offset : 0;
    offload(run, on_saved, saver);
}

void saver_tick(struct object *object)
{
    const struct group *group = group_of(object);
    const struct saver *saver = group->saver;
    uint64_t offset = group->bookmark.offset;
    bool may_be_hidden = group_may_pass_hidden(object) &&
                         offset < channel_of(object->parent)->next_offset &&
                         (offset != saver->shown_offset || saver->config != object->active);
    /* Else a commit of what was read again after a seek would be ignored after a mount. */
    bool has_reread = saver->bookmark.read_since_seek <
                      MIN(group->bookmark.read_since_seek, group->bookmark.read_before_seek);

    if (!saver->is_busy && (offset != saver->saved_offset || may_be_hidden || has_reread))
        saver_save(object, NULL);
}

uint64_t saver_saved_offset(const struct object *object)
{
    const struct group *group = group_of(object);

    return MIN(group->bookmark.offset, group->saver->saved_offset);
}
