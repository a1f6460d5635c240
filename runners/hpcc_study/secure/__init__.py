"""A user's own job, with encrypted data, image and script, a signature, and keys that can be fetched once."""
