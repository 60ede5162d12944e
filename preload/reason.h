/* Start-up steps return NULL, or the reason why they failed. */
#pragma once

/* The text lasts until the next call, and must not be an argument of it. */
const char *reason(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
