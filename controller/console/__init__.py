"""The console: pages rendered here, which act through the HTTP API and keep themselves up to date."""
