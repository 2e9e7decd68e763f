/* The Makefile reads this too. */
#pragma once

#define CDCFS_VERSION "0.3.0"
