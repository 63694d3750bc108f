"""The models, the stages that serve them, the Celery app and the command line."""
