"""Read whatever a user gives as a claim into distributions of one form."""
