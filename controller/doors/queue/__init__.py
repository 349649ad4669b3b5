"""The door that takes its work from a queue table in another system's database.

service.py          the steps that a row goes through
claimed_object.py   the state of an object whose rows the service has claimed
claims.py           records in the task database which rows became which job
back_off.py         decides when an object is tried again
database.py         the transactions in the other system's database
queue_table.py      the queries on the queue table
status_table.py     the queries on the status table
foreign_table.py    reflection and type conversion for both tables
"""
