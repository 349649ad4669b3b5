"""A jobs folder. An input passes through these files in turn, and service.py drives them.

arrivals.py   it lies in the folder until its sender has finished with it
ticket.py     it is moved aside, under an id
commands.py   it is read as commands, which are submitted
outbox.py     its results, or the input itself with the reason, are put in the folders beside it

All of them reach the files through below.py, which follows no link.
"""
