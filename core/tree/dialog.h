/* An open file of requests and replies. Each opener has its own, and sees only its own replies. */
#pragma once

#include "core/base/bytes.h"
#include "core/tree/object.h"

/* A kind of dialog embeds this as its first member. */
struct dialog {
    const struct dialog_ops *ops;
};

struct dialog_read {
    size_t size;
    bool may_wait;
    struct slice result; /* valid while the request is being finished */
};

struct dialog_ops {
    void (*write)(struct dialog *dialog, struct slice bytes, struct request *request);
    /* The request's data must start with a struct dialog_read. */
    void (*read)(struct dialog *dialog, struct request *request);
    /* A descriptor has been closed, perhaps not the last. */
    void (*flush)(struct dialog *dialog, struct request *request);
    /* Whether a read would give a reply. `on_readable` is called when that next becomes so. */
    bool (*poll)(struct dialog *dialog, void (*on_readable)(void *data), void *data);
    void (*close)(struct dialog *dialog);
};
