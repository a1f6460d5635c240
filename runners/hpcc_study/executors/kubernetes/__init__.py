"""Run launches in the pods of a Kubernetes cluster."""
