SELECT chatter(500);
