CALL count_hits(:client_id);
