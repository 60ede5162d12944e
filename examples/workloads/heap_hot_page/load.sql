CALL check_lease(:client_id);
