CALL churn();
