/* Where the daemon's own messages go, GLib's and libfuse's included. */
#pragma once

void logging_to_stderr(void);
void logging_to_syslog(void);
