/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
/* common/fail.h has a function of this name. */
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)
