"""General helpers that know nothing about datasets: errors, files, hashing and parallel work."""
