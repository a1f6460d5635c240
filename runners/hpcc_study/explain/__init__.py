"""Test an explanation by experiment."""
