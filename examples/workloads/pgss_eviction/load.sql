SELECT improvise(50);
