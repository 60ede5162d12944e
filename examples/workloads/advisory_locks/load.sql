SELECT check_in(500);
