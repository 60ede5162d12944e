#include "arch/inject.h"

const struct injector *const injector = NULL;
