"""Reads mails: MIME, Outlook items, winmail.dat and CMS signatures."""
