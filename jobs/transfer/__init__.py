"""Jobs as code (export and apply), and imports from WCS, cron and django-q2."""
