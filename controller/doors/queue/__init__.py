"""A queue table in another system's database.

service.py          the steps that a row goes through
claimed_object.py   what the service knows of an object whose rows it has claimed
postponements.py    when an object that met a refusal is tried again
claims.py           which rows became which job, in the task database
database.py         the transactions in the other database, on queue_table.py and status_table.py
foreign_table.py    what those two share
"""
