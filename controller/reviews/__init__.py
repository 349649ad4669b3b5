"""Reviews: documents that wait for a person to verify them.

stage.py      stops a job at its `review` stage, and continues it once every document is decided
identity.py   gives each review its id, and finds the earlier approval of a document
service.py    what a verifier can do: list, claim, save a draft, approve and reject
proofs.py     reads what the engines prepared for the verifier, and checks a decision against it
queries.py    the queries on the table `reviews`
"""
