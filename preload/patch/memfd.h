/* Files with no path, which a child that we are attached to finds among its postmaster's. */
#pragma once

/* Both return a descriptor, or -1 with errno set. */
int memfd_make(const char *name);
int memfd_of_parent(const char *name, int access);
