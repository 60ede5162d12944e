/* The self-check that an unknown version of PostgreSQL must pass before it is hooked. */
#pragma once

/* Sets postgres.version.exclusive_bit. Returns NULL, or the reason why the version cannot be
 * hooked. */
const char *trial_run(void);
