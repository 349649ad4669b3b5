"""The jobs folder door. service.py moves each input through these steps:

arrivals.py   The input stays in the folder until its sender has finished writing it.
ticket.py     It is moved to a hidden subfolder, and gets an id.
commands.py   It is read as commands, which are submitted.
outbox.py     Its results go to the results folder, or the input and the reason go to the errors folder.

None of these steps follows a symbolic link.
"""
