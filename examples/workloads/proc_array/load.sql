CALL try_writes();
