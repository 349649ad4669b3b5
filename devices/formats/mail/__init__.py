"""Reads mails, and lays them out for printing.

`reading.py` reads a mail of any format into a `MailContent`. `printout.py` turns that into pages and attachments.
"""
