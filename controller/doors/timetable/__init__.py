"""The timetable door, which submits stored commands at the times that their cron expressions give."""
