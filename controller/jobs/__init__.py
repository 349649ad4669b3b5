"""The life of a job, from its submission until it expires. A job passes through these files in order:

submission.py   takes commands from a door, stores their jobs, and waits for the sync ones
admission.py    checks one command and builds its job, with params.py, inputs.py, catalogue.py and templates.py
backlog.py      loads jobs from the database as lanes.py makes room for them
root_node.py    hands them to the scheduler, and receives what the tree reports
journal.py      writes those reports and the final state to the database
callbacks.py    calls the sender back, while waiters.py wakes a sender who is waiting
retention.py    removes the job and its files when they expire

Meanwhile lookup.py finds jobs for callers, control.py cancels, pauses, resumes and retries them, and windows.py
pauses them outside their execution windows.
"""
