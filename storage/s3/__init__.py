"""S3: the one set-up of its client, and the store that keeps the cluster's files in a bucket."""
