"""The set-up of the S3 client, and the store that keeps the cluster's files in a bucket."""
