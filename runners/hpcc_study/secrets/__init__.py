"""What a secret is, and the marks that stand for secrets in all that the suite stores."""
