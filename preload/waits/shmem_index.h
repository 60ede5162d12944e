#pragma once

/* For a postmaster that made its shared memory before we came: notes the structures in it. */
void shmem_index_read(void);
