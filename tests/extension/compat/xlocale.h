/* conda-forge's headers for PostgreSQL 18 include this file, which glibc no longer has. */
