"""The ways to submit work. A door only builds a command, and passes it to `Submission.submit`.

commands.py, forms.py and soap/ receive HTTP requests. Each declares `routes`, which controller/routes.py lists.
folder/, queue/ and timetable/ run in the background. Each has a `duty`, which controller/app.py starts.

The doors share three modules: command_xml.py reads XML commands, polling.py is the base class of the doors that poll,
and unattended.py adjusts the parameters of a command for which no caller waits.
"""
