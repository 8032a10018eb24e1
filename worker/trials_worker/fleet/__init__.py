"""A worker in a fleet: takes jobs from Celery, keeps their leases and delivers results."""
