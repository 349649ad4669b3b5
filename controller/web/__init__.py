"""The small HTTP layer on which the doors, the API and the console are built."""
