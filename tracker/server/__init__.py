"""Starting and operating Baton: the database, the processes, the HTTP front, logs, metrics and backups."""
